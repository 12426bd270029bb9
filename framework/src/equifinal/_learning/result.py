"""A learner that has been fitted to a table and judged."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd

from .._tables.layout import TableLayout
from . import folder, summary
from .abilities import calling, name_of, offer
from .examples import Examples
from .predictor import Predictor
from .skill import Skill
from .storage import Storable
from .validation import Validation

if TYPE_CHECKING:
    from collections.abc import Callable


@attrs.frozen(repr=False)
class Fit:
    """What `equifinal.fit` returns. Printing it gives the summary."""

    predictor: Predictor
    table: str
    source: Path | None
    examples: Examples
    fitted: pd.DataFrame
    """The rows that were used, with `observed`, `fitted` and `cross_validated` values."""
    dropped: dict[str, int]
    training: Skill
    validation: Validation | None
    notes: tuple[str, ...]

    @property
    def learner(self) -> Any:
        """The estimator, fitted to all the rows."""
        return self.predictor.learner

    @property
    def cross_validated(self) -> Skill | None:
        return self.validation.skill if self.validation else None

    def predict(self, table: Any, layout: TableLayout | None = None) -> pd.DataFrame:
        """Each row's columns and `prediction`, with its interval or its probabilities."""
        return self.predictor.predict(table, layout)

    def plot(self) -> Any:
        """The learner's matplotlib figure, or None if it draws none."""
        if not hasattr(self.learner, "plot"):
            return None
        examples, level = self.examples, self.predictor.level
        extra = offer(self.learner.plot, sample_weight=examples.weights, level=level)
        with calling(name_of(self.learner)):
            return self.learner.plot(examples.X, examples.y, **extra)

    def write(
        self,
        out: str | os.PathLike[str],
        predictions: pd.DataFrame | None = None,
        *,
        overwrite: bool = False,
    ) -> list[str]:
        """Write the fit into a folder, and return the files' names.

        An earlier fit's untouched files are replaced. Any other file is replaced only with
        `overwrite`, and the table that was fitted never.
        """
        text = f"{self}\n"
        writers: dict[str, Callable[[Path], object]] = {
            folder.SUMMARY: lambda path: path.write_text(text, encoding="utf-8"),
            folder.FITTED: folder.csv_writer(self.fitted),
        }
        if isinstance(self.learner, Storable):
            writers[folder.LEARNER] = self.learner.save
        if figure := self.plot():
            writers[folder.FIGURE] = folder.png_writer(figure)
        if predictions is not None:
            writers[folder.PREDICTIONS] = folder.csv_writer(predictions)
        sources = [self.source] if self.source else []
        folder.require_free(Path(out), list(writers), sources, overwrite)
        return folder.write(Path(out), writers, self._record(), keep=sources)

    def __str__(self) -> str:
        skills = {"training": self.training}
        remarks = list(self.notes)
        if self.validation:
            skills["cross-validated"] = self.validation.skill
            remarks.insert(0, f"Cross-validation: {self.validation.scheme}.")
        if self.examples.weights is not None:
            remarks.append(f'Scores are weighted by "{self.predictor.weights}".')
        paragraphs = [
            f'{name_of(self.learner)} for "{self.examples.y.name}" in {self.table}\n'
            + summary.rows_used(len(self.examples), self.dropped),
            self.predictor.describe(),
            summary.skills(skills, self.predictor.level),
            "\n".join(remarks),
        ]
        return summary.printable("\n\n".join(filter(None, paragraphs)))

    def __repr__(self) -> str:
        return f'<Fit of {name_of(self.learner)} for "{self.examples.y.name}" in {self.table}>'

    def _record(self) -> dict[str, Any]:
        held = self.validation
        return {
            "learner": name_of(self.learner),
            "target": self.examples.y.name,
            "inputs": list(self.predictor.encoding.kinds),
            "rows": len(self.examples),
            "dropped": self.dropped,
            "level": self.predictor.level,
            "training": self.training.scores,
            "cross_validated": held and held.skill.scores,
            "cross_validation": held and held.scheme,
        }
