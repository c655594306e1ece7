"""`cartex memory correct`: supersede a memory by a new one.

It rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared


@click.command("correct")
@shared.on_a_store
@shared.memory_id
@click.argument("text")
def command(store: MemoryStore, memory_id: str, text: str, as_json: bool) -> None:
    """Replace a memory by a new, active one that says TEXT. The old one keeps its text."""
    shared.show_change(store, store.correct(memory_id, text), as_json)
