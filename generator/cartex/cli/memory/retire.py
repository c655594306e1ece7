"""`cartex memory retire`: mark a memory as deprecated or as superseded.

It rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared


@click.command("retire")
@shared.on_a_store
@shared.memory_id
@click.option("--replaced-by", metavar="ID", help="The active memory that supersedes it.")
def command(store: MemoryStore, memory_id: str, replaced_by: str | None, as_json: bool) -> None:
    """Stop recalling a memory, and keep its text."""
    shared.show_change(store, store.retire(memory_id, replaced_by=replaced_by), as_json)
