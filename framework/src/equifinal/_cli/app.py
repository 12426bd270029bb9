"""The `equifinal` command. Commands import what they need when they run, so that help is quick."""

import atexit
import functools
import gc
import importlib.metadata
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable
from time import monotonic
from typing import Any

import typer
from typer.core import TyperGroup

from .._errors import EquifinalError, InputError, PluginError, blamed, explain, survived
from .._registry import listings, registry
from .commands import demo, describe, plugins, run


class _Commands(TyperGroup):
    """A plugin's command is imported only to run it, or to show the help."""

    def list_commands(self, ctx: Any) -> list[str]:
        for name in map(registry().shortest_name, listings("command")):
            with survived(f'the command "{name}"'):
                self.get_command(ctx, name)
        return super().list_commands(ctx)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            if listings("command", cmd_name):
                listing = registry().find("command", cmd_name)
                called = f'the command "{listing.qualified_name}"'
                self.add_command(as_command(cmd_name, listing.load(), called))
            elif advice := registry().absence("command", cmd_name):
                raise InputError(f'no command is named "{cmd_name}". {advice}')
            else:
                self.list_commands(ctx)  # So that typer can suggest them too.
        return super().get_command(ctx, cmd_name)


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


app = typer.Typer(
    cls=_Commands,
    help="Calibrate models and state their uncertainty.\n\nExit status: 0 done, 1 a fault in "
    "Equifinal or a plugin, 2 bad input, 3 every run rejected, 4 not converged. Set "
    "EQUIFINAL_DEBUG=1 to see the traceback of an error.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
OWN_COMMANDS = [app.command()(command).__name__ for command in (demo, run, plugins, describe)]


def _on_stop(handler: Callable[..., Any]) -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # A batch system's stop is Ctrl-C.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    """A second exception would break the clean-up, and a kill loses little. So a later signal ends
    the process, unless it comes within a second: `timeout` and others send two for one."""
    later = monotonic() + 1
    _on_stop(lambda *_: monotonic() > later and os._exit(130))
    raise KeyboardInterrupt


def main(arguments: list[str] | None = None) -> None:
    if arguments is None and sys.getfilesystemencoding() == "ascii":  # It takes no accented path.
        os.environ["PYTHONUTF8"] = "1"  # For the workers.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name in any script must not stop the summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *where, **line: f"Warning: {message}\n"
    _on_stop(_interrupt)
    # Accelerate, the BLAS of macOS, can be held to one thread only before NumPy loads it.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    gc.set_threshold(500_000)  # Searching libraries for garbage as they are imported is slow.
    atexit.register(gc.freeze)  # Or Python searches every library for garbage as it ends.
    try:
        match sys.argv[1:] if arguments is None else arguments:
            case ["--version"]:
                print("equifinal", importlib.metadata.version("equifinal"))
            case ["plugins"]:  # typer's parsing would double its time.
                plugins()
            case _:
                app(arguments, prog_name="equifinal")
        sys.exit()
    except (EquifinalError, OSError, MemoryError) as error:
        if os.environ.get("EQUIFINAL_DEBUG"):
            raise
        lacking = "there is not enough memory for this. " if isinstance(error, MemoryError) else ""
        print(f"Error: {lacking}{error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 2))
