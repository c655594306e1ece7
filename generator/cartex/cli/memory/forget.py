"""`cartex memory forget`: erase a memory's content.

It rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared
from cartex.cli.shared.output import print_notice


@click.command("forget")
@shared.on_a_store
@shared.memory_id
def command(store: MemoryStore, memory_id: str, as_json: bool) -> None:
    """Erase a memory's text for good. The audit log keeps its id."""
    memory = store.forget(memory_id)
    shared.show_change(store, memory, as_json)
    if memory.supersedes:
        print_notice(f"It replaced {memory.supersedes}, which has to be forgotten separately.")
