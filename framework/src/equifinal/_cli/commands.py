"""The group of commands: the host's own, and those that plugins list."""

from collections.abc import Callable
from typing import Any

import typer
from typer.core import TyperGroup

from .._errors import InputError, blamed, survived
from .._first_party import install_advice


class Commands(TyperGroup):
    """A plugin's command is imported only to run it, or to show the help."""

    def list_commands(self, ctx: Any) -> list[str]:
        self._add_all(ctx)
        return super().list_commands(ctx)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.commands:
            from .._registry import registry

            if registry().called("command", cmd_name):
                function = registry().find("command", cmd_name).load()
                self.add_command(_command(cmd_name, function))
            elif advice := install_advice("command", cmd_name, registry().names):
                raise InputError(f'no command is named "{cmd_name}". {advice}')
            else:
                self._add_all(ctx)  # So that typer can suggest them too.
        return super().get_command(ctx, cmd_name)

    def _add_all(self, ctx: Any) -> None:
        from .._registry import registry

        for name in map(registry().shortest_name, registry().listings("command")):
            with survived(f'the command "{name}"'):
                self.get_command(ctx, name)


def _command(name: str, function: Callable[..., None]) -> Any:
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name, context_settings=getattr(function, "context_settings", None))(function)
    with blamed(f'the command "{name}"'):
        return typer.main.get_command(alone)
