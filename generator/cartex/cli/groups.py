"""A group that imports only the command that runs."""

from importlib import import_module
from keyword import iskeyword
from typing import Any

import click

from cartex.core.text import suggestion


class LazyGroup(click.Group):
    """`sections` holds the help's lines; `package` has a module with a `command` for each name."""

    def __init__(
        self, name: str, package: str, sections: dict[str, dict[str, str]], **options: Any
    ) -> None:
        super().__init__(name, **options)
        self.package, self.sections = package, sections
        self.names = [name for commands in sections.values() for name in commands]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self.names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.names:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"No such command {cmd_name!r}.{suggestion(cmd_name, self.names)}")
        module = import_module(f"{self.package}.{cmd_name}{'_' if iskeyword(cmd_name) else ''}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.names))
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])
