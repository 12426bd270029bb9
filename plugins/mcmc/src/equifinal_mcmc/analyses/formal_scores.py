"""Which of a result's scores are densities of its observations."""

from equifinal import Result, Workbench


def formal_scores(result: Result, bench: Workbench) -> list[str]:
    """Those that weigh the draws. None, if the draws are no sample of a distribution."""
    if result.record["target"]["ratio"] == "none":
        return []
    return [name for name in result.record["study"]["likelihood"] if bench.measures[name].formal]
