"""A group that imports only the command that runs."""

import gc
import sys
from importlib import import_module
from keyword import iskeyword
from types import ModuleType
from typing import Any

import click

from cartex.core.base.collector import collector_paused
from cartex.core.base.messages import suggestion


def _load(name: str) -> ModuleType:
    """Modules live as long as the process, so the cycle collector is told to pass them over.

    Searching them, as they load and again at exit, would take a fifth of a short command's time.
    """
    if name not in sys.modules:
        with collector_paused():
            import_module(name)
            gc.freeze()
    return sys.modules[name]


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
        module = _load(f"{self.package}.{cmd_name}{'_' if iskeyword(cmd_name) else ''}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.names))
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])
