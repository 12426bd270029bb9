"""The `sediment` example: the grade of a flood's sediment inflow to a reservoir.

The floods are generated. The rules are those of Wang Xiaopeng's tree for Naodehai reservoir; the
edges between grades and the spread of the values are this example's own.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from equifinal import InputError

from .grading import grades_of

EDGES: dict[str, list[float]] = {"a": [0.4, 0.6], "rain_3h": [15, 30, 45], "Pa": [20, 40]}

NOTE = """\
These floods are generated, not measured. They follow the tree that Wang Xiaopeng published for
the grade (1 to 6) of a flood's sediment inflow to Naodehai reservoir:

    3-hour rain    storm over Shimenzi          even storm
    grade 1 or 2   1, 2 or 3, rising with a     3
    grade 3        2, 3 or 4, rising with a     4
    grade 4        6                            6

That tree graded 20 of 25 floods rightly, but those floods are not available. Here about one flood
in five is put a grade too high or too low, and the edges between grades are made up.

    storm_centre   Shimenzi (over that sub-basin) or even
    a              rainfall time-distribution index; edges 0.4, 0.6
    rain_3h        largest 3-hour rain, mm; edges 15, 30, 45
    Pa             antecedent rain, mm; edges 20, 40; the rules do not use it
    sediment       grade of the sediment inflow

Training accuracy flatters a tree, which has seen those floods. Leave-one-out accuracy forecasts
each flood from the others, and is the one to expect of the next flood.
"""


def generate_floods(count: int = 100, noise: float = 0.2, seed: int = 1) -> pd.DataFrame:
    """Floods that follow the published rules, but for a share `noise` that are a grade out."""
    if count < 1 or not 0 <= noise <= 1:
        raise InputError(f"count must be positive and noise 0 to 1, not {count} and {noise}.")
    random = np.random.default_rng(seed)
    even = random.random(count) < 0.3
    a = random.uniform(0.2, 0.8, count).round(2)
    rain = random.uniform(2, 58, count).round(1)
    antecedent = random.uniform(0, 60, count).round(1)

    a_grade, rain_grade = grades_of(a, EDGES["a"]), grades_of(rain, EDGES["rain_3h"])
    sediment = np.where(rain_grade == 4, 6, np.where(even, 3, a_grade) + (rain_grade == 3))
    slip = random.choice([-1, 1], count) * (random.random(count) < noise)
    slip[(sediment + slip < 1) | (sediment + slip > 6)] *= -1
    return pd.DataFrame(
        {
            "storm_centre": np.where(even, "even", "Shimenzi"),
            "a": a,
            "rain_3h": rain,
            "Pa": antecedent,
            "sediment": (sediment + slip).astype(int),
        }
    )


def example(folder: Path) -> list[str]:
    """Forecast the grade of a flood's sediment inflow with a C4.5 tree (generated floods)."""
    floods = folder / "generated_floods.csv"
    generate_floods().to_csv(floods, index=False)
    (folder / "README.txt").write_text(NOTE, encoding="utf-8")
    grades = ", ".join(f"{name} = {edges}" for name, edges in EDGES.items())
    return [
        *("fit", "c45", str(floods), "--target", "sediment"),
        *("--set", f"grades={{{grades}}}", "--set", "target_grades=given"),
        *("--set", "grade_splits=multiway", "--set", "first_split=storm_centre"),
        *("--cv", "loo", "--out", str(folder / "result")),
    ]
