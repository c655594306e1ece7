"""`cartex memory list`: print a cartridge's memories, and whether this device would use each.

It reads the cartridge and this device's record of the memories that it added, and may run git to
identify the codebase. It doesn't change the cartridge.
"""

from pathlib import Path

import click

from cartex.agent.memory import list_memories
from cartex.cli.memory.shared import codebase_option
from cartex.cli.shared import options
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.output import print_json, print_notice
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import table


@click.command("list")
@click.argument("file", type=options.PATH)
@codebase_option
@options.as_json
def command(file: Path, codebase: str, as_json: bool) -> None:
    """Show a cartridge's memories, and which of them this device would use for the codebase."""
    _, cartridge = open_cartridge(file)
    rows = list_memories(cartridge, codebase)
    if as_json:
        for row in rows:
            print_json(row.record | {"id": row.id, "state": row.state})
        return
    cells = (
        (row.state, row.id, row.record.get("title"), row.record.get("summary")) for row in rows
    )
    note = "Only memories in the state rom or usable are used. Only those in rom are signed."
    show_sections(table("Memories", ("State", "Id", "Title", "Summary"), cells, note))
    if not rows:
        print_notice("The cartridge holds no memory.")
