"""The demo `intervals`: three standard errors, and how often each interval misses."""

from pathlib import Path

import numpy as np

from equifinal import text_table, write_csv

from .coverage import simulate_coverage

X = np.linspace(20, 80, 11)
NEW_X = np.array([50.0, 70.0, 90.0])
NOISE_SD = 2.0
SIMULATIONS = 100_000


def intervals(folder: Path) -> list[str]:
    """A straight line through 11 generated points, with all its bands and their coverage."""
    y = 10 + 0.15 * X + np.random.default_rng(1).normal(0, NOISE_SD, len(X))
    write_csv(folder / "line.csv", {"x": X, "y": y.round(2)})
    write_csv(folder / "new.csv", {"x": NEW_X})

    misses = simulate_coverage(X, NEW_X, noise_sd=NOISE_SD, simulations=SIMULATIONS).reset_index()
    misses.insert(0, "x", NEW_X[misses.pop("point")])
    write_csv(folder / "coverage.csv", {name: misses[name].to_numpy() for name in misses.columns})

    rows = [
        (f"{row['kind']} at x = {row['x']:g}", row["outside_interval"], row["outside_one_se"])
        for row in misses.to_dict("records")
    ]
    rows.append(("expected", misses["expected_interval"][0], misses["expected_one_se"][0]))
    heads = ["", "outside the 95% interval", "outside one standard error"]
    print(f"{SIMULATIONS:,} lines, each through {len(X)} points with a noise sd of {NOISE_SD:g}:\n")
    print(text_table(heads, [[name, f"{a:.2%}", f"{b:.2%}"] for name, a, b in rows]) + "\n")
    return [
        *("fit", "ols", str(folder / "line.csv"), "--target", "y"),
        *("--predict", str(folder / "new.csv"), "--out", str(folder / "fit")),
    ]
