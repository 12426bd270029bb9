"""The range of each score, and how many runs each criterion removes."""

from equifinal import Result

from ..blocks import Blocks, Table
from ..wording import number
from .record import criterion_in_words


def scores_and_criteria(result: Result) -> Blocks:
    """Only where there is more to say than the finding has said."""
    ensemble, criteria = result.ensemble, result.record["study"]["criteria"]
    explained = "rejection" in result.findings
    if ensemble.failed.all() or result.is_prediction:
        return
    weighing = result.record["study"]["likelihood"] if ensemble.chains else ()
    if len(ensemble.scores) > max(len(weighing), 1):
        rows = [_score_row(result, name) for name in ensemble.scores]
        heads = ["Score", "Better when", "Best of any run", "Lowest kept", "Highest kept"]
        columns = 3 if result.status == "rejected" else 5
        yield Table(heads[:columns], [row[:columns] for row in rows], words=(0, 1))
    if len(criteria) > (result.status != "rejected") and not explained and not ensemble.chains:
        fails = ~(ensemble.margins[~ensemble.failed] >= 0)
        alone = fails & (fails.sum(axis=1, keepdims=True) == 1)
        rows = [
            [
                criterion_in_words(result, each),
                *(f"{x[:, i].sum():,}" for x in (~fails, fails, alone)),
            ]
            for i, each in enumerate(criteria)
        ]
        note = "The last column counts the runs that no other criterion rejects."
        yield Table(["Criterion", "Passes", "Removes", "Removes alone"], rows, note)


def _score_row(result: Result, name: str) -> list[str]:
    scores, direction = result.ensemble.scores[name], result.direction(name)
    kept = scores[result.ensemble.has_weight]
    best = result.best_score(name)
    ends = (kept.min(), kept.max()) if len(kept) else (None, None)
    better = direction if isinstance(direction, str) else f"near {number(direction)}"
    return [name, better, *(number(value, 4) for value in (best, *ends))]
