"""`cartex memory add`: record a memory in the part of a cartridge that is not signed (SAVE).

It rewrites the cartridge's file, whose signature stays valid, and notes the row in this device's
state, because a device uses only rows that it recorded or merged. It runs git to identify the
codebase.
"""

from pathlib import Path

import click

from cartex.agent.memory import add_memory, fingerprint_of
from cartex.agent.memory.cartridge_history import default_title
from cartex.cli.memory.shared import codebase_option
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.core.base.findings import UsageError
from cartex.core.base.timestamps import format_time
from cartex.system import clock


@click.command("add")
@click.argument("file", type=options.PATH)
@click.argument("summary")
@click.option("--title", help="A title.  [default: the summary's start]")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag to find it by.")
@click.option(
    "--impact",
    type=click.Choice(["positive", "neutral", "negative"]),
    default="neutral",
    show_default=True,
    help="Whether the experience was good or bad.",
)
@codebase_option
@options.as_json
def command(
    file: Path,
    summary: str,
    title: str | None,
    tags: tuple[str, ...],
    impact: str,
    codebase: str,
    as_json: bool,
) -> None:
    """Record in a cartridge something that was learned about a codebase."""
    texts = [summary, title or "", *tags]
    # Bytes in an argument that aren't text arrive as lone surrogates, which can't be encoded.
    is_valid_text = all(text.encode(errors="replace").decode() == text for text in texts)
    if not summary.strip() or not is_valid_text:
        raise UsageError(
            "The summary must not be empty, and it, the title and the tags must be valid text."
        )
    fields = {
        "title": title or default_title(summary),
        "summary": summary,
        "tags": list(tags),
        "impact": impact,
        "timestamp": format_time(clock.stamp()),
    }
    with refusal_as_json(file, as_json):
        memory_id = add_memory(file, fields, fingerprint_of(codebase))
    if as_json:
        print_json({"path": str(file), "ok": True, "id": memory_id})
    else:
        print_line(f"Recorded {memory_id} in {file}")
