"""The `equifinal` command. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable

import typer

from .._errors import EquifinalError
from .catalogue import describe, plugins
from .check import check
from .commands import Commands
from .demo import demo
from .new_plugin import new_plugin
from .run import run

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command()(run)
app.command()(plugins)
app.command()(describe)
app.command()(new_plugin)
app.command()(check)


@app.callback()
def _about() -> None:
    """Calibrate models and state their uncertainty.

    Exit status: 0 done, 1 a fault in Equifinal or a plugin, 2 bad input, 3 every run rejected,
    4 not converged. Set EQUIFINAL_DEBUG=1 to see the traceback of an error.
    """


def _version() -> None:
    import importlib.metadata

    print("equifinal", importlib.metadata.version("equifinal"))


# These have nothing to parse, and typer's parsing would double their time by importing pydantic.
_AT_ONCE: dict[tuple[str, ...], Callable[[], None]] = {
    ("--version",): _version,
    ("plugins",): plugins,
}


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name in any script must not stop the summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *where, **line: f"Warning: {message}\n"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A batch system's stop is Ctrl-C.
    atexit.register(gc.freeze)  # Or Python searches every library for garbage as it ends.
    try:
        if at_once := _AT_ONCE.get(tuple(sys.argv[1:] if arguments is None else arguments)):
            at_once()
            sys.exit()
        app(arguments, prog_name="equifinal")
    except (EquifinalError, OSError, MemoryError) as error:
        if os.environ.get("EQUIFINAL_DEBUG"):
            raise
        lacking = "there is not enough memory for this. " * isinstance(error, MemoryError)
        print(f"Error: {lacking}{error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 2))
