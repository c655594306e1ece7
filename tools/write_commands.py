"""Write the manual's command reference, site/docs/reference/commands.md, from the commands' help.

`make generated` runs this script, and a test fails if the page is out of date. The script imports
every command but runs none, and writes only that page.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from cartex.cli.main import SECTIONS, cartex

PAGE = Path(__file__).resolve().parents[1] / "site/docs/reference/commands.md"
_INTRODUCTION = """\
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


def runnable_commands(command: click.Command, context: click.Context) -> Iterator[click.Context]:
    """Yield a context for `command` or, if it is a group, for each command under it."""
    if not isinstance(command, click.Group):
        yield context
        return
    for name in command.list_commands(context):
        subcommand = command.get_command(context, name)
        assert subcommand
        yield from runnable_commands(subcommand, click.Context(subcommand, context, name))


def _describe_command(context: click.Context) -> Iterator[str]:
    """Yield a command's heading, usage, help and table of options, as blocks of Markdown."""
    command = context.command
    yield f"### {context.command_path.removeprefix('cartex ')}"
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):  # This is click's mark for text that must not be rewrapped.
            yield f"```text{paragraph[1:]}\n```"
        else:
            yield " ".join(paragraph.split())
    options = (param for param in command.params if isinstance(param, click.Option))
    help_records = (option.get_help_record(context) for option in options)
    rows = [_option_row(*record) for record in help_records if record]
    if rows:
        yield "\n".join(["| Option | Use |", "|---|---|", *rows])


def _option_row(flag: str, help_text: str) -> str:
    """Return a table row, with click's closing "[default: ...]" in round brackets."""
    choices_spelled_out = flag.replace("|", " or ")  # A bar would end the table's cell.
    use = re.sub(r"\s+\[(.*)\]$", r" (\1)", help_text)
    return f"| `{choices_spelled_out}` | {use} |"


def page() -> str:
    """Return the reference as Markdown, in the same sections as `cartex --help`."""
    commands = list(
        runnable_commands(cartex, click.Context(cartex, None, "cartex", **cartex.context_settings))
    )
    blocks = [_INTRODUCTION]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for context in commands:
            if context.command_path.split()[1] in names:
                blocks += _describe_command(context)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_bytes(page().encode())
