"""A group of commands that imports only the command that runs, so that start-up stays quick."""

from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from cartex.core.base.messages import suggestion


class LazyGroup(click.Group):
    """A click group whose commands are the modules of `package`, each with a `command`.

    `sections` maps each heading of the help to its commands, and each command to a one-line summary.
    """

    def __init__(
        self, name: str, package: str, sections: dict[str, dict[str, str]], **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.package, self.sections = package, sections
        self.names = [name for commands in sections.values() for name in commands]

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the commands, in the order of the help."""
        return self.names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import the named command, or fail with the nearest name that exists."""
        if cmd_name not in self.names:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, self.names)}")
        module = import_module(f"{self.package}.{cmd_name}{'_' if iskeyword(cmd_name) else ''}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the list of commands for `--help`, without importing any of them."""
        width = max(map(len, self.names))
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])
