"""The progress bar. It shows in a terminal or a notebook, and never in a log."""

import sys
from typing import Any, Self


class Progress:
    def __init__(self, wanted: bool) -> None:
        self._bar: Any = None
        self._task: Any = None
        if wanted and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                progress.TextColumn("{task.fields[message]}", markup=False),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *raised: object) -> None:
        if self._bar:
            self._bar.stop()

    def stage(self, name: str, total: int | None = None) -> None:
        if self._bar:
            if self._task is not None:
                self._bar.remove_task(self._task)
            self._task = self._bar.add_task(name, total=total, message="")

    def advance(self, steps: int) -> None:
        if self._bar:
            self._bar.advance(self._task, steps)

    def announce(self, message: str) -> None:
        if self._bar:
            self._bar.update(self._task, message=message)
