"""`cartex memory propose`: record a memory that someone has yet to accept.

It creates or rewrites the store's file.
"""

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared
from cartex.cli.shared.bounded_int import BoundedInt


@click.command("propose")
@shared.on_a_store
@click.argument("text")
@click.option(
    "--type",
    "memory_type",
    default="fact",
    show_default=True,
    metavar="NAME",
    help="Its kind, such as fact, preference, procedure or pattern.",
)
@click.option(
    "--depth",
    type=BoundedInt(0, 5),
    default=2,
    show_default=True,
    help="From 0 to 2 for a fact, and from 3 to 5 for a hypothesis.",
)
@shared.scope_option
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="A tag to find it by.")
@shared.evidence_option
def command(
    store: MemoryStore,
    text: str,
    memory_type: str,
    depth: int,
    scope: tuple[str, ...],
    tags: tuple[str, ...],
    evidence: tuple[str, ...],
    as_json: bool,
) -> None:
    """Record a candidate, which is not recalled until it is accepted.

    FILE is a cartridge, or a JSON file that is created if it doesn't exist.
    """
    memory = store.propose(
        text, memory_type=memory_type, depth=depth, scope=scope, tags=tags, evidence=evidence
    )
    shared.show_change(store, memory, as_json)
