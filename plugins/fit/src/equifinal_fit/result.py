"""A learner that has been fitted to a table and judged."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from equifinal import PluginError, quoted
from equifinal_tables import TableLayout

from . import folder, summary
from .capabilities import calling, name_of, supported
from .examples import Examples
from .pipelines import last_step, transformed
from .predictor import Predictor
from .skill import Skill, one_or_all
from .storage import Storable
from .validation import Validation

_NOT_VALIDATED = (
    "This skill is not cross-validated: it is on the fitted rows, so expect less on new ones."
)


@attrs.frozen(repr=False)
class Fit:
    """What `fit` returns. Printing it gives the summary."""

    predictor: Predictor
    table: str
    examples: Examples
    fitted: pd.DataFrame
    """The rows that were used, with `observed`, `fitted` and `cross_validated` values."""
    dropped: dict[str, int]
    skills: dict[str, Skill]
    """On the fitted rows, by target."""
    validation: Validation | None
    notes: tuple[str, ...]

    @property
    def learner(self) -> Any:
        """The estimator, fitted to all the rows."""
        return self.predictor.learner

    @property
    def training(self) -> Any:
        """The `Skill` on the fitted rows; for several targets, a dictionary of them."""
        return one_or_all(self.skills)

    @property
    def cross_validated(self) -> Any:
        """As `training`, on rows that each fit had not seen. None without cross-validation."""
        return self.validation and one_or_all(self.validation.skills)

    def predict(self, table: Any, layout: TableLayout | None = None, **how: Any) -> pd.DataFrame:
        """As `Predictor.predict`."""
        return self.predictor.predict(table, layout, **how)

    def plot(self) -> Any:
        """The learner's matplotlib figure, or None if it draws none."""
        plot, examples = getattr(last_step(self.learner), "plot", None), self.examples
        if plot is None:
            return None
        extra = supported(plot, sample_weight=examples.weights, level=self.predictor.level)
        with calling(name_of(self.learner)):
            figure = plot(transformed(self.learner, examples.X), examples.y, **extra)
        if figure is not None and not hasattr(figure, "savefig"):
            problem = f"plot() returned a {type(figure).__name__}; it must return a figure."
            raise PluginError(f"the learner {name_of(self.learner)}: {problem}")
        return figure

    def write(
        self,
        out: str | os.PathLike[str],
        predictions: pd.DataFrame | None = None,
        *,
        overwrite: bool = False,
    ) -> list[str]:
        """Write the fit into a folder, and return the files' names.

        An earlier fit's untouched files are replaced. Any other file is replaced only with
        `overwrite`, and a table that was fitted or predicted for never.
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
        sources = self.predictor.sources
        folder.require_free(Path(out), list(writers), sources, overwrite)
        return folder.write(Path(out), writers, self._record(), keep=sources)

    def __str__(self) -> str:
        return self._summary

    @functools.cached_property
    def _summary(self) -> str:
        skills, described = {"training": self.skills}, self.predictor.describe()
        notes = [note for note in self.notes if note not in (described or "")]
        if self.validation:
            skills["cross-validated"] = self.validation.skills
            remarks = [f"Cross-validation: {self.validation.scheme}.", *notes]
        else:
            remarks = [_NOT_VALIDATED, *notes]
        if self.examples.weights is not None:
            remarks.append(f'Scores are weighted by "{self.predictor.weights}".')
        paragraphs = [
            f"{self._title}\n{summary.rows_used(len(self.examples), self.dropped)}",
            described,
            summary.skills(skills, self.predictor.level),
            "\n".join(remarks),
        ]
        return summary.printable("\n\n".join(filter(None, paragraphs)))

    def __repr__(self) -> str:
        return f"<Fit of {self._title}>"

    @property
    def _title(self) -> str:
        return f"{name_of(self.learner)} for {quoted(self.predictor.targets)} in {self.table}"

    def _record(self) -> dict[str, Any]:
        held, targets = self.validation, self.predictor.targets
        return {
            "learner": name_of(self.learner),
            "target": targets[0] if len(targets) == 1 else targets,
            "inputs": list(self.predictor.encoding.kinds),
            "rows": len(self.examples),
            "dropped": self.dropped,
            "level": self.predictor.level,
            "training": _scores(self.skills),
            "cross_validated": held and _scores(held.skills),
            "cross_validation": held and held.scheme,
        }


def _scores(skills: dict[str, Skill]) -> Any:
    return one_or_all({target: skill.scores for target, skill in skills.items()})
