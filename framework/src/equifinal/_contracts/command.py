"""What a command promises: it is a function that typer can call."""

import functools
from collections.abc import Callable
from typing import Any

import typer

from .._errors import EquifinalError, PluginError, blamed, explain

HOST_COMMANDS = "demo run plugins describe new-plugin check"


def as_command(name: str, function: Callable[..., None], called: str) -> Any:
    """`called` is blamed for what it raises, other than our errors and typer's own."""

    @functools.wraps(function)
    def guarded(*arguments: Any, **options: Any) -> None:
        try:
            function(*arguments, **options)
        except (EquifinalError, OSError, MemoryError):
            raise
        except Exception as error:
            if type(error).__module__.partition(".")[0] in ("typer", "click"):
                raise
            raise PluginError(f"{called} raised {explain(error)}") from error

    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name, context_settings=getattr(function, "context_settings", None))(guarded)
    with blamed(called):
        return typer.main.get_command(alone)
