"""The group of commands: the host's own, and those that plugins list."""

from typing import Any

from typer.core import TyperGroup

from .._contracts.command import as_command
from .._errors import InputError, survived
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
                listing = registry().find("command", cmd_name)
                called = f'the command "{listing.qualified_name}"'
                self.add_command(as_command(cmd_name, listing.load(), called))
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
