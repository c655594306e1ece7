"""`cartex memory recall`: search the active memories.

It reads the store's file, and changes nothing.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_notice


@click.command("recall")
@shared.on_a_store
@click.argument("query")
@shared.scope_option
@click.option(
    "--limit",
    type=BoundedInt(1, 1000),
    default=10,
    show_default=True,
    help="Show at most this many.",
)
def command(
    store: MemoryStore, query: str, scope: tuple[str, ...], limit: int, as_json: bool
) -> None:
    """Find the active memories that match QUERY, the best first."""
    memories = store.recall(query, scope=scope, limit=limit)
    shared.show_memories(memories, as_json)
    if not memories:
        print_notice("No active memory matches.")
