"""A parameter's prior: on its scale, and within its bounds."""

import math
import re

from equifinal import located, prior, shown

from .tables import Row

_LOG_BASES = {"lin": 0.0, "log": 1.0, "log10": math.log(10)}
#: By the name in format 2. Those whose names begin with "log" take the logarithm's numbers.
_FAMILIES = {
    "uniform": "uniform({}, {}",
    "log-uniform": "loguniform({}, {}",
    "normal": "normal({}, {}",
    "log-normal": "lognormal({}, {}",
    "laplace": "laplace({}, {}",
    "log-laplace": "scipy.loglaplace(1 / {1}, scale=exp({0})",
    "cauchy": "cauchy({}, {}",
    "chisquare": "gamma({} / 2, scale=2",
    "exponential": "exponential(scale={}",
    "gamma": "gamma({}, scale={}",
    "rayleigh": "scipy.rayleigh(scale={}",
}
_IN_FORMAT_1 = {x: x for x in ("uniform", "normal", "laplace")}
_IN_FORMAT_1 |= {"logNormal": "log-normal", "logLaplace": "log-laplace"}
_ON_SCALE = {f"parameterScale{x.title()}": x for x in ("uniform", "normal", "laplace")}


def is_estimated(row: Row) -> bool:
    """Spreadsheets write TRUE, and pandas may write 1.0."""
    answer = re.sub(r"(?<=\d)\.0+$", "", row["estimate"].required().lower())
    if answer not in ("1", "true", "0", "false"):
        row["estimate"].refuse(f"{shown(row['estimate'].text)} is not true or false, or 1 or 0.")
    return answer in ("1", "true")


def prior_of(row: Row, version: int) -> str:
    low, high = row["lowerBound"].number(-math.inf), row["upperBound"].number(math.inf)
    if low >= high:
        row["lowerBound"].refuse(
            "it must be below the upper bound. To fix a value, do not estimate it."
        )
    family, numbers = (_of_format_1 if version == 1 else _of_format_2)(row)
    if family.endswith("uniform"):
        ends = numbers or [low, high]
        numbers = [max(ends[0], low), min(ends[1], high)]
        if numbers[1] - numbers[0] == math.inf or (family == "log-uniform" and numbers[0] <= 0):
            problem = "a flat prior needs finite bounds, and on a log scale a lower one above 0."
            row["upperBound" if numbers[1] == math.inf else "lowerBound"].refuse(problem)
    text = _FAMILIES[family].format(*map(_written, numbers))
    with located(row.place):
        whole = prior(f"{text})")
        text += f", low={_written(low)}" * (low > whole.low)
        text += f", high={_written(high)}" * (high < whole.high) + ")"
        prior(text)
    return text


def _of_format_1(row: Row) -> tuple[str, list[float]]:
    base = _LOG_BASES[row["parameterScale"].among(_LOG_BASES, "a scale")]
    known = _IN_FORMAT_1 | _ON_SCALE
    kind = row["objectivePriorType"].among(known, "a prior of format 1", "parameterScaleUniform")
    family, numbers = known[kind], _numbers(row, "objectivePriorParameters", known[kind])
    if not base or kind not in _ON_SCALE:
        return family, numbers
    numbers = [base * x for x in numbers]
    if family == "uniform":
        numbers = [math.exp(min(x, 709)) for x in numbers]
    return f"log-{family}", numbers


def _of_format_2(row: Row) -> tuple[str, list[float]]:
    family = row["priorDistribution"].among(_FAMILIES, "a prior of format 2", "uniform")
    return family, _numbers(row, "priorParameters", family)


def _numbers(row: Row, column: str, family: str) -> list[float]:
    """A flat prior may have none."""
    numbers, count = [x.number() for x in row[column].parts()], _FAMILIES[family].count("{")
    if len(numbers) != count and (numbers or not family.endswith("uniform")):
        row[column].refuse(f"a {family} prior takes {count}, and this gives {len(numbers)}.")
    return numbers


def _written(number: float) -> str:
    return repr(number).removesuffix(".0")
