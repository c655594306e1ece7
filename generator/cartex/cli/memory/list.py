"""`cartex memory list`: print the memories in a store or a cartridge, and the state of each.

It reads the file and this device's record of the memories that it added, and may run git to
identify the codebase. It changes nothing.
"""

import click

from cartex.agent.memory import list_memories
from cartex.agent.memory.cartridge_history import stored_history
from cartex.agent.memory.files import is_cartridge
from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.output import print_json, print_notice
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import table


@click.command("list")
@shared.on_a_store
@shared.scope_option
def command(store: MemoryStore, scope: tuple[str, ...], as_json: bool) -> None:
    """Show the memories and their states. For a cartridge, show which this device would use."""
    if is_cartridge(store.path) and store.actor is None and not scope:
        total = _show_cartridge(store, as_json)
    else:
        memories = store.memories(scope=scope)
        shared.show_memories(memories, as_json)
        total = len(memories)
    if not total and not as_json:
        print_notice(f"{store.path} holds no memory.")


def _show_cartridge(store: MemoryStore, as_json: bool) -> int:
    """Print a cartridge's rows, then its memories that are not active, and return their number."""
    _, cartridge = open_cartridge(store.path)
    rows = list_memories(cartridge, store.codebase)
    if as_json:
        for row in rows:
            print_json(row.record | {"id": row.id, "state": row.state})
    else:
        cells = (
            (row.state, row.id, row.record.get("title"), row.record.get("summary")) for row in rows
        )
        note = "Only memories in the state rom or usable are used. Only those in rom are signed."
        show_sections(table("Memories", ("State", "Id", "Title", "Summary"), cells, note))
    inactive = [m for m in stored_history(cartridge).memories.values() if not m.is_active]
    shared.show_memories(inactive, as_json, "Not active")
    return len(rows) + len(inactive)
