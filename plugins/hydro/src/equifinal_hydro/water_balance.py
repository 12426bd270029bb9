"""Whether the data of a rainfall-runoff study can be what its model takes."""

from collections.abc import Iterator

import numpy as np

from equifinal import Finding, Floats, Result, Workbench

from .derived import depth_of_a_cubic_metre

# Glaciers, springs and gauges that miss snow can bring a runoff ratio somewhat above 1.
_RUNOFF_RATIOS = (0.002, 2.0)
_FEWEST_ROWS = 100


def water_balance(result: Result, workbench: Workbench) -> Finding | None:
    """The observed runoff ratio, with a warning if it points to a wrong unit."""
    data = result.data
    if not {"rain", "pet"} <= data.inputs.keys():
        return None
    from .rainfall_runoff import RainfallRunoff  # Other studies need not load the compiler.

    if not any(isinstance(model, RainfallRunoff) for model in workbench.study.models):
        return None
    depths, summary = _observed_depths(result, workbench), {}
    warnings = list(_warmup_warnings(result))
    if depths is not None and (rain := data.inputs["rain"].mean()) > 0:
        summary["runoff_ratio"] = ratio = np.nanmean(depths) / rain
        if len(data) >= _FEWEST_ROWS and not _RUNOFF_RATIOS[0] < ratio < _RUNOFF_RATIOS[1]:
            warnings.append(
                f"The observed flow is {ratio:.3g} times the rain. Check the units: the model "
                "takes flow and rain as mm a row, and discharge as cubic metres a second. "
                "cfs_to_mm or m3s_to_mm converts a discharge to a flow."
            )
    return Finding(summary, "\n".join(warnings))


def _observed_depths(result: Result, workbench: Workbench) -> Floats | None:
    """In mm a row."""
    data, km2 = result.data, getattr(workbench.study.models[0], "km2", None)
    if "flow" in data.observed_outputs:
        return data.cells["flow"].values
    if "discharge" in data.observed_outputs and km2 and len(data) > 1:
        return data.cells["discharge"].values * depth_of_a_cubic_metre(
            km2, np.diff(data.elapsed).mean()
        )
    return None


def _warmup_warnings(result: Result) -> Iterator[str]:
    scored = [score["rows"][0] for score in result.record["scores"].values()]
    if len(result.data) >= _FEWEST_ROWS and min(scored) == 0:
        yield "There is no warm-up, so the stores' arbitrary start is scored too. Set `warmup`."
