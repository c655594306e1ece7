"""Write the manual's command reference from the commands' own help. A test fails on drift."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from cartex.cli.main import SECTIONS, cartex

PAGE = Path(__file__).resolve().parents[1] / "site/docs/reference/commands.md"
_HEAD = """\
# Commands

This page is what `cartex COMMAND --help` prints. All commands keep these rules:

| Topic | Rule |
|---|---|
| Exit status | 0 is yes. 1 is no: tampered, unsigned, malformed, unsafe, undecided or refused. \
2 is wrong usage, or an input or server that can't be reached |
| `--json` | One object a line, for each input or hit. Messages and progress go to standard error |
| Refusals | Each has a code in brackets, which [Findings](findings.md) explains |
| Prompts | None, without a terminal |
| Signing | With `--key FILE`, else the PEM text in `CARTEX_KEY`, else [your own key](../guides/exchange.md#keys) |
| Time | `SOURCE_DATE_EPOCH` fixes every timestamp that is written |
| Your files | Keys, sources, journals and caches follow `XDG_CONFIG_HOME`, `XDG_STATE_HOME` \
and `XDG_CACHE_HOME`, or the system's custom |
| Bugs | `CARTEX_DEBUG=1` shows the traceback |"""


def leaves(command: click.Command, context: click.Context) -> Iterator[click.Context]:
    """A context for each command that does something."""
    if not isinstance(command, click.Group):
        yield context
        return
    for name in command.list_commands(context):
        inner = command.get_command(context, name)
        assert inner
        yield from leaves(inner, click.Context(inner, context, name))


def _entry(context: click.Context) -> Iterator[str]:
    command = context.command
    yield f"### {context.command_path.removeprefix('cartex ')}"
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            yield f"```text{paragraph[1:]}\n```"
        else:
            yield " ".join(paragraph.split())
    options = (param for param in command.params if isinstance(param, click.Option))
    records = filter(None, (option.get_help_record(context) for option in options))
    rows = [
        "| `{}` | {} |".format(flag.replace("|", " or "), re.sub(r"\s+\[(.*)\]$", r" (\1)", text))
        for flag, text in records
    ]
    if rows:
        yield "\n".join(["| Option | Use |", "|---|---|", *rows])


def page() -> str:
    found = list(leaves(cartex, click.Context(cartex, None, "cartex")))
    parts = [_HEAD]
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        parts += (p for c in found if c.command_path.split()[1] in names for p in _entry(c))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
