"""Progress: a bar in a terminal or a notebook, and a line a minute in a log."""

import math
import sys
from contextlib import ExitStack
from time import monotonic
from typing import Any

_SECONDS_BETWEEN_LINES = 60.0


class Progress(ExitStack):
    def __init__(self, shown: bool = False) -> None:
        super().__init__()
        self._bar: Any = None
        if shown and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            from rich import console, progress

            bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                progress.TextColumn("{task.fields[message]}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar, self._task = self.enter_context(bar), bar.add_task("", message="")
        self._written = monotonic() if shown else math.inf
        self.stage("")

    def stage(self, name: str, total: int | None = None) -> None:
        self._stage, self._done, self._message = name, 0, ""
        self._of = f" of {total:,}" if total else ""
        if self._bar:
            self._bar.remove_task(self._task)
            self._task = self._bar.add_task(name, total=total, message="")

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._bar:
            self._bar.advance(self._task, steps)
        elif monotonic() - self._written > _SECONDS_BETWEEN_LINES:
            line = f"{self._stage}: {self._done:,}{self._of}. {self._message}"
            print(line.rstrip(), file=sys.stderr, flush=True)
            self._written = monotonic()

    def announce(self, message: str) -> None:
        self._message = message
        if self._bar:
            self._bar.update(self._task, message=message)
