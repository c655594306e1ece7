from pathlib import Path

import click

from cartex.agent.memory import add_memory, fingerprint_of, memory_rows, merge_memory, salt_path
from cartex.cli.shared import options
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.output import print_json, print_line, print_notice, refusal_as_json
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import table
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count
from cartex.core.base.timestamps import format_time
from cartex.system import clock

_file = click.argument("file", type=options.PATH)
_codebase = click.option(
    "--codebase",
    default=".",
    metavar="DIR|URL",
    help="The git repository that it is about.  [default: this one]",
)


@click.group("memory")
def command() -> None:
    """Keep what an agent learns in a cartridge's SAVE zone. Its signature stays valid."""


@command.command("add")
@_file
@click.argument("summary")
@click.option("--title", help="A title.  [default: the summary's start]")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag to find it by.")
@click.option(
    "--impact",
    type=click.Choice(["positive", "neutral", "negative"]),
    default="neutral",
    show_default=True,
    help="How it turned out.",
)
@_codebase
@options.as_json
def add(
    file: Path,
    summary: str,
    title: str | None,
    tags: tuple[str, ...],
    impact: str,
    codebase: str,
    as_json: bool,
) -> None:
    """Record something learned about a codebase."""
    texts = [summary, title or "", *tags]
    if not summary.strip() or any(text.encode(errors="replace").decode() != text for text in texts):
        raise UsageError("Say what was learned, in valid text.")
    fields = {
        "title": title or " ".join(summary.split()[:8]),
        "summary": summary,
        "tags": list(tags),
    }
    when = {"impact": impact, "timestamp": format_time(clock.stamp())}
    with refusal_as_json(file, as_json):
        name = add_memory(file, fields | when, fingerprint_of(codebase))
    if as_json:
        print_json({"path": str(file), "ok": True, "id": name})
    else:
        print_line(f"Recorded {name} in {file}")


@command.command("list")
@_file
@_codebase
@options.as_json
def list_(file: Path, codebase: str, as_json: bool) -> None:
    """Show a cartridge's memories, and which of them this device would use here."""
    rows = memory_rows(open_cartridge(file)[1], codebase)
    if as_json:
        for row in rows:
            print_json(row.record | {"id": row.id, "state": row.state})
        return
    cells = (
        (row.state, row.id, row.record.get("title"), row.record.get("summary")) for row in rows
    )
    note = "Only rom and usable rows are used. Only rom rows are signed."
    show_sections(table("Memories", ("State", "Id", "Title", "Summary"), cells, note))
    if not rows:
        print_notice("It holds no memory.")


@command.command("merge")
@_file
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, metavar="FILE", help="Write here, and leave FILE as it is."
)
@options.as_json
def merge(file: Path, others: tuple[Path, ...], output: Path | None, as_json: bool) -> None:
    """Join the SAVE memory of copies of one cartridge. You vouch for all that they hold."""
    with refusal_as_json(file, as_json):
        rows = [
            row
            for row in memory_rows(merge_memory(file, list(others), output))
            if row.state != "rom"
        ]
    apart = sum(row.state == "quarantined" for row in rows)
    if as_json:
        print_json(
            {"path": str(output or file), "ok": True, "memories": len(rows), "quarantined": apart}
        )
    else:
        print_line(f"{output or file} holds {count(len(rows), 'SAVE memory', 'SAVE memories')}.")
    if apart:
        print_notice(
            f"{apart:,} are quarantined here: foreign, of another codebase, or under another salt than {salt_path()}."
        )
