"""The `three-ways` demo: least squares, formal Bayes and GLUE, with a right and a wrong model."""

from pathlib import Path

import numpy as np

from equifinal import write_csv

_MODELS = {"right": "a + b * x + c * x**2", "wrong": "a + b * x"}
_FORMULAS = {"right": "x + I(x**2)", "wrong": "x"}
_STUDY = """\
# The data is generated: y = 1 + 0.5 x + 0.05 x^2, with normal noise of sd 0.5.
[data]
file = "all.csv"
time = "x"
observed = {{ y = "y" }}
validation = 10.01  # the rows beyond x = 10 test each interval where it was not fitted

[model]
use = "equations"
equations = "y = {model}"

[parameters]
a = "uniform(-3, 4)"
b = "uniform(-0.5, 2)"
{more}"""
_BAYES = """\
sigma = "loguniform(0.01, 10)"

[sampler]
use = "emcee"

[[measures]]
use = "gaussian"
sigma = "sigma"
"""
_GLUE = """
[sampler]
use = "sobol"
runs = 65536

[[measures]]
use = "nse"

[[criteria]]
use = "threshold"
min = 0.85
"""


def write_example(folder: Path) -> list[list[str]]:
    """OLS, Bayes and GLUE on one generated curve, fitted as a parabola and as a straight line."""
    x = np.arange(121) / 8
    y = (1 + 0.5 * x + 0.05 * x**2 + np.random.default_rng(4).normal(0, 0.5, len(x))).round(3)
    write_csv(folder / "all.csv", {"x": x, "y": y})
    write_csv(folder / "fitted.csv", {"x": x[x <= 10], "y": y[x <= 10]})
    write_csv(folder / "beyond.csv", {"x": x[x > 10], "y": y[x > 10]})
    commands, comparisons = [], []
    for truth, model in _MODELS.items():
        outs = [str(folder / f"{method}-{truth}") for method in ("ols", "bayes", "glue")]
        fit = ["fit", "ols", str(folder / "fitted.csv"), "--target", "y", "--level", "0.9"]
        more = ["--formula", _FORMULAS[truth], "--predict", str(folder / "beyond.csv")]
        commands.append([*fit, *more, "--out", outs[0]])
        for out, method in zip(outs[1:], (_BAYES, _GLUE), strict=True):
            curvature = 'c = "uniform(-0.1, 0.2)"\n' * ("c" in model)
            Path(f"{out}.toml").write_text(_STUDY.format(model=model, more=curvature + method))
            commands.append(["run", f"{out}.toml", "--out", out, "--no-report"])
        comparisons.append(["compare", *outs, "--out", str(folder / f"compared-{truth}")])
    return commands + comparisons
