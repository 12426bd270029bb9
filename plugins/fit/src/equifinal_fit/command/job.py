"""What `equifinal fit` does: fit and write, or predict with a saved learner."""

import itertools
from pathlib import Path
from typing import Any

import attrs

from equifinal import InputError, definition

from .. import files, folder, summary
from ..abilities import name_of, noting
from ..fitting import fit, load_learner
from ..predictions import beside
from ..storage import Storable
from .arguments import Arguments, read_arguments


@attrs.frozen(kw_only=True)
class FitCommand:
    learner: str
    table: Path
    targets: list[str]
    columns: list[str]
    exclude: list[str]
    weights: str | None
    time: str | None
    shuffle: bool
    settings: list[str]
    cv: str | None
    seed: int
    level: float
    predict: Path | None
    out: Path | None
    overwrite: bool
    words: list[str]

    def run(self) -> None:
        if self.learner.startswith("-") or str(self.table).startswith("--"):
            raise InputError("put LEARNER and TABLE first, and the options after them.")
        saved = self.learner.lower().endswith(".json")
        out, written = self._use_saved() if saved else self._fit()
        print(f"\nWritten to {out}: {', '.join(written)}.")

    def _fit(self) -> tuple[Path, list[str]]:
        kind = definition("learner", self.learner)
        arguments = self._arguments(kind)
        if not self.targets:
            raise InputError("name the column to predict, with --target COLUMN.")
        names = [files.SUMMARY, files.FITTED]
        names += [files.LEARNER] * issubclass(kind, Storable)
        names += [files.FIGURE] * hasattr(kind, "plot") + [files.PREDICTIONS] * bool(self.predict)
        out = self._folder("fit", names)
        result = fit(
            kind,
            self.table,
            self.targets,
            columns=[*self.columns, *arguments.loose] or None,
            exclude=self.exclude,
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
            with noting(notes):
                found = result.predictor.predict_apart(self.predict)
        except InputError:  # A long fit is not lost to a slip in the second table.
            result.write(out, overwrite=self.overwrite)
            print(f"\nThe fit is in {out}, but there are no predictions.", flush=True)
            raise
        shown = summary.predictions(*found, self.predict.name, self.level)
        print(summary.printable("\n".join(["", shown, *notes[len(result.notes) :]])))
        return out, result.write(out, beside(*found), overwrite=self.overwrite)

    def _use_saved(self) -> tuple[Path, list[str]]:
        if self.columns or self.exclude or self.cv or self.shuffle:
            options = "--columns, --exclude, --cv or --shuffle"
            raise InputError(f"a saved learner is not fitted again, and takes no {options}.")
        layout = self._arguments(None).layout
        predictor = load_learner(
            self.learner, weights=self.weights, time=self.time, level=self.level, layout=layout
        )
        out = self._folder("predictions", [files.PREDICTIONS])
        paragraphs = [f"{name_of(predictor.learner)} from {self.learner}", predictor.describe()]
        notes: list[str] = []
        table = self.predict or self.table
        with noting(notes):
            if self.targets:
                skill = predictor.judge_apart(self.table, self.targets, layout)
                paragraphs.append(summary.skills({self.table.name: skill}, self.level))
            found = predictor.predict_apart(table, None if self.predict else layout)
        paragraphs += [summary.predictions(*found, table.name, self.level), *notes]
        print(summary.printable("\n\n".join(paragraphs)))
        writers = {files.PREDICTIONS: folder.csv_writer(beside(*found))}
        return out, folder.write(out, writers, None)

    def _arguments(self, kind: type | None) -> Arguments:
        arguments = read_arguments(kind, self.settings, self.words)
        if arguments.loose and not self.columns:
            raise InputError(
                f'"{arguments.loose[0]}" belongs to no option. Quote text with spaces.'
            )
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
