"""What `equifinal fit` does: fit and write, or predict with a saved learner."""

import itertools
from pathlib import Path
from typing import Any

import attrs

from equifinal import InputError, definition

from .. import folder, summary
from ..capabilities import name_of, warnings_as_notes
from ..fitting import fit, load_learner
from ..predictions import joined
from ..storage import Storable
from .arguments import Arguments, read_arguments


@attrs.frozen(kw_only=True)
class FitCommand:
    """The fields are the arguments of `fit` in `options.py`."""

    context: Any
    learner: str
    table: Path
    target: list[str] | None
    columns: list[str] | None
    exclude: list[str] | None
    weights: str | None
    time: str | None
    shuffle: bool
    settings: list[str] | None
    cv: str | None
    seed: int
    level: float
    predict: Path | None
    out: Path | None
    overwrite: bool

    def run(self) -> None:
        if self.learner.startswith("-") or str(self.table).startswith("--"):
            raise InputError("put LEARNER and TABLE first, and the options after them.")
        saved = self.learner.lower().endswith(".json")
        out, written = self._use_saved() if saved else self._fit()
        print(f"\nWritten to {out}: {', '.join(written)}.")

    def _fit(self) -> tuple[Path, list[str]]:
        kind = definition("learner", self.learner)
        arguments = self._arguments(kind)
        if not self.target:
            raise InputError("name the column to predict, with --target COLUMN.")
        names = [folder.SUMMARY, folder.FITTED]
        names += [folder.LEARNER] * issubclass(kind, Storable)
        names += [folder.FIGURE] * hasattr(kind, "plot") + [folder.PREDICTIONS] * bool(self.predict)
        out = self._folder("fit", names)
        result = fit(
            kind,
            self.table,
            self.target,
            columns=[*(self.columns or ()), *arguments.loose] or None,
            exclude=self.exclude or (),
            weights=self.weights,
            time=self.time,
            shuffle=self.shuffle,
            options=arguments.options,
            cv=self._folds(),
            seed=self.seed,
            level=self.level,
            layout=arguments.layout,
        )
        print(result, flush=True)
        if self.predict is None:
            return out, result.write(out, overwrite=self.overwrite)
        notes = list(result.notes)
        try:
            with warnings_as_notes(notes):
                found = result.predictor.predict_by_target(self.predict)
        except InputError:  # A long fit is not lost to a slip in the second table.
            result.write(out, overwrite=self.overwrite)
            print(f"\nThe fit is in {out}, but there are no predictions.", flush=True)
            raise
        shown = summary.predictions(*found, self.predict.name, self.level)
        print(summary.printable("\n".join(["", shown, *notes[len(result.notes) :]])))
        return out, result.write(out, joined(*found), overwrite=self.overwrite)

    def _use_saved(self) -> tuple[Path, list[str]]:
        if self.columns or self.exclude or self.cv or self.shuffle:
            options = "--columns, --exclude, --cv or --shuffle"
            raise InputError(f"a saved learner is not fitted again, and takes no {options}.")
        layout = self._arguments(None).layout
        predictor = load_learner(
            self.learner, weights=self.weights, time=self.time, level=self.level, layout=layout
        )
        out = self._folder("predictions", [folder.PREDICTIONS])
        paragraphs = [f"{name_of(predictor.learner)} from {self.learner}", predictor.describe()]
        notes: list[str] = []
        table = self.predict or self.table
        with warnings_as_notes(notes):
            if self.target:
                skill = predictor.judge_by_target(self.table, self.target, layout)
                paragraphs.append(summary.skills({self.table.name: skill}, self.level))
            found = predictor.predict_by_target(table, None if self.predict else layout)
        paragraphs += [summary.predictions(*found, table.name, self.level), *notes]
        print(summary.printable("\n\n".join(paragraphs)))
        writers = {folder.PREDICTIONS: folder.csv_writer(joined(*found))}
        return out, folder.write(out, writers, None)

    def _arguments(self, kind: type | None) -> Arguments:
        arguments = read_arguments(kind, self.settings or (), self.context.args)
        if arguments.loose and not self.columns:
            word = arguments.loose[0]
            raise InputError(f'"{word}" belongs to no option. Quote text with spaces.')
        return arguments

    def _folds(self) -> Any:
        if self.cv is not None and self.cv.isdecimal():
            return int(self.cv)
        return self.cv and self.cv.lower()

    def _folder(self, suffix: str, names: list[str]) -> Path:
        """The folder that was named, checked before any work is done, or else a new one."""
        if self.predict is not None and not self.predict.exists():
            raise InputError("there is no such file to predict for.", str(self.predict))
        if self.out is None:
            first = f"{self.table.stem}-{suffix}"
            choices = itertools.chain([first], (f"{first}-{n}" for n in itertools.count(2)))
            return next(Path(choice) for choice in choices if not Path(choice).exists())
        sources = [self.table, Path(self.learner), *filter(None, [self.predict])]
        folder.require_free(self.out, names, sources, self.overwrite)
        return self.out
