"""What became of each site, and the one table of them all."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from equifinal import InputError, Result, did_you_mean, open_result, quoted

if TYPE_CHECKING:
    import pandas as pd

TABLE, REPORT = FILES = ("each.csv", "report.html")
_MOST_MESSAGES = 10


@attrs.frozen
class Outcome:
    exit_status: int
    row: Mapping[str, Any]
    """Its cells in `each.csv`, but for its name."""
    kept: bool = False
    """Whether its result was in its folder already."""

    @classmethod
    def of(cls, result: Result, kept: bool, timings: bool) -> "Outcome":
        summary = result.summary | ({"seconds": result.seconds} if timings else {})
        row = {"status": result.status, "message": " ".join(summary.pop("problems"))}
        cautions = " ".join(summary.pop("cautions"))
        summary.pop("failures")  # Its keys are sentences.
        return cls(result.exit_status, row | dict(_leaves(summary)) | {"cautions": cautions}, kept)

    @classmethod
    def failed(cls, exit_status: int, message: str) -> "Outcome":
        return cls(exit_status, {"status": "failed", "message": " ".join(message.split())})


def _leaves(tree: Mapping[str, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    """Every value that has a dotted name, under that name."""
    for name, value in tree.items():
        if isinstance(value, Mapping | list):
            yield from _leaves(_named(value), f"{path}{name}.")
        elif value is not None:
            yield path + name, value


def _named(entries: Mapping[str, Any] | list[Any]) -> Mapping[str, Any]:
    """A list's entries go by the texts that they begin with, if those tell them apart."""
    if isinstance(entries, Mapping):
        return entries
    named = {}
    for entry in entries:
        items = list(entry.items()) if isinstance(entry, Mapping) else []
        texts = [x for _, x in itertools.takewhile(lambda item: isinstance(item[1], str), items)]
        named[".".join(filter(None, texts))] = dict(items[len(texts) :])
    return named if len(named) == len(entries) and "" not in named else {}


@attrs.frozen(eq=False, repr=False)
class Sites:
    """What `run_each` returns. It prints how the sites ended, and `table` holds `each.csv`."""

    folder: Path
    outcomes: Mapping[str, Outcome]
    """By name, in the order of the table of sites."""

    @property
    def exit_status(self) -> int:
        """The gravest: a fault, bad input, every run rejected, not converged, or else 0."""
        return min(filter(None, (x.exit_status for x in self.outcomes.values())), default=0)

    @property
    def table(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns()).infer_objects()

    def result(self, name: str) -> Result:
        """One site's, read from its folder."""
        if name not in self.outcomes:
            raise InputError(f'no site is named "{name}". {did_you_mean(name, self.outcomes)}')
        if (row := self.outcomes[name].row)["status"] == "failed":
            raise InputError(f'the site "{name}" failed: {row["message"]}')
        return open_result(self.folder / name)

    def columns(self) -> dict[str, NDArray[Any]]:
        """A cell is None where a site has no such figure."""
        rows = [{"name": name, **outcome.row} for name, outcome in self.outcomes.items()]
        keys = sorted(dict.fromkeys(key for row in rows for key in row), key="cautions".__eq__)
        return {key: np.array([row.get(key) for row in rows], object) for key in keys}

    def tally(self) -> str:
        counts = Counter(outcome.row["status"] for outcome in self.outcomes.values())
        parts = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
        return f"{len(self.outcomes):,} site{'s' * (len(self.outcomes) > 1)}: {parts}"

    def troubles(self) -> dict[tuple[str, str], list[str]]:
        """The names of the sites that are not done, by their status and message."""
        names = defaultdict(list)
        for name, outcome in sorted(self.outcomes.items(), key=lambda x: x[1].exit_status):
            if outcome.exit_status:
                names[outcome.row["status"], outcome.row["message"]].append(name)
        return names

    def __repr__(self) -> str:
        lines = [f"{self.tally()}."]
        if kept := sum(outcome.kept for outcome in self.outcomes.values()):
            lines.append(f"The results of {kept:,} were there already, and were not made again.")
        if cautioned := sum(bool(x.row.get("cautions")) for x in self.outcomes.values()):
            lines.append(f"{TABLE} has cautions on {cautioned:,} of them.")
        troubles = list(self.troubles().items())
        for (status, message), names in troubles[:_MOST_MESSAGES]:
            lines.append(f"{status.capitalize()}: {quoted(names)}. {message}".rstrip())
        if troubles[_MOST_MESSAGES:]:
            lines.append(f"{TABLE} has the other messages.")
        return "\n".join(lines)
