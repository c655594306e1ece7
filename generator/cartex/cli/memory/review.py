"""`cartex memory review`: move a memory through the states that come before active.

It rewrites the store's file.
"""

from typing import get_args

import click

from cartex.agent.memory.store import MemoryStore, ReviewStatus
from cartex.cli.memory import shared


@click.command("review")
@shared.on_a_store
@shared.memory_id
@click.argument("status", type=click.Choice(get_args(ReviewStatus)))
def command(store: MemoryStore, memory_id: str, status: ReviewStatus, as_json: bool) -> None:
    """Mark a memory as a candidate, as needing clarification, or as confirmed."""
    shared.show_change(store, store.review(memory_id, status), as_json)
