"""Progress: a bar in a terminal or a notebook, and a line a minute in a log."""

import math
import sys
from contextlib import ExitStack
from time import monotonic
from typing import Any

import numpy as np

from .._arrays import Floats
from .._results.ensemble import Ensemble
from .._study.judge import Judge

_SECONDS_BETWEEN_LINES = 60.0
_SECONDS_BETWEEN_FITS = 0.25
_MOST_SCORES = 3


class Progress(ExitStack):
    """A progress bar for a study's stages, shown only in a terminal or a notebook."""

    def __init__(self, shown: bool = False) -> None:
        super().__init__()
        self._bar: Any = None
        if shown and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            from rich import console, progress, table

            bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(10),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                # It wraps in a narrow terminal, where it would otherwise crowd out the count.
                progress.TextColumn(
                    "{task.fields[message]}", markup=False, table_column=table.Column()
                ),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar, self._task = self.enter_context(bar), bar.add_task("", message="")
            bar.console.show_cursor()  # A kill would leave it hidden.
        self._written = self._fitted = monotonic() if shown else math.inf
        self.stage("")

    def stage(self, name: str, total: int | None = None) -> None:
        self._stage, self._done, self._message, self._best = name, 0, "", ""
        self._contenders: list[Floats] = []
        self._of = f" of {total:,}" if total else ""
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(name, total=total, message="")

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._bar:
            self._bar.advance(self._task, steps)
        elif monotonic() - self._written > _SECONDS_BETWEEN_LINES:
            line = f"{self._stage}: {self._done:,}{self._of}. {self._news()}"
            print(line.rstrip(), file=sys.stderr, flush=True)
            self._written = monotonic()

    def scored(self, judge: Judge, scores: Floats) -> None:
        """Advance by these runs. The best is sought only a few times a second, to cost nothing."""
        if self._fitted < math.inf and judge.compares:
            self._contenders.append(scores)
            if monotonic() - self._fitted > min(_SECONDS_BETWEEN_FITS, _SECONDS_BETWEEN_LINES):
                best, self._best = _best_fit(judge, np.concatenate(self._contenders))
                self._contenders, self._fitted = [best], monotonic()
                self.announce(self._message)
        self.advance(len(scores))

    def announce(self, message: str) -> None:
        self._message = message
        if self._bar:
            self._bar.update(self._task, message=self._news())

    def _news(self) -> str:
        return "; ".join(filter(None, [self._best, self._message]))


def _best_fit(judge: Judge, scores: Floats) -> tuple[Floats, str]:
    """The row of the run that a result would call the best, and that in words."""
    ids, named = np.arange(len(scores)), {x.name: scores[:, i] for i, x in enumerate(judge.scores)}
    runs, shown = judge.evaluate(ids, scores), [judge.scores[i] for i in judge.likelihood or [0]]
    if runs.failed.all():
        return scores[:0], ""
    ensemble = Ensemble(ids, ids, {}, named, runs.margins, np.zeros(len(ids)), runs.log_likelihood)
    best = ensemble.best(shown[0].name, shown[0].measure.direction)
    words = ", ".join(f"{x.name} = {named[x.name][best]:.5g}" for x in shown[:_MOST_SCORES])
    return scores[[best]], f"best {words}{'' if runs.accepted[best] else ' (rejected)'}"
