"""`cartex memory observe`: record a raw trace, which is the first state in the life cycle.

It creates or rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared


@click.command("observe")
@shared.on_a_store
@click.argument("text")
@shared.scope_option
def command(store: MemoryStore, text: str, scope: tuple[str, ...], as_json: bool) -> None:
    """Record a raw trace. `review` can make it a candidate."""
    shared.show_change(store, store.observe(text, scope=scope), as_json)
