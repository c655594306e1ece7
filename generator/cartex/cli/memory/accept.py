"""`cartex memory accept`: make a proposed memory active, which OACS calls a commit.

It rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared


@click.command("accept")
@shared.on_a_store
@shared.memory_id
@shared.evidence_option
def command(store: MemoryStore, memory_id: str, evidence: tuple[str, ...], as_json: bool) -> None:
    """Make a candidate or a confirmed memory active, so that it is recalled."""
    shared.show_change(store, store.accept(memory_id, evidence=evidence), as_json)
