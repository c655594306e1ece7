"""The options and the printing that the `cartex memory` commands have in common."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import table
from cartex.core.oacs.memory_history import as_json as memory_json
from cartex.core.oacs.models import MemoryRecord

codebase_option = click.option(
    "--codebase",
    default=".",
    metavar="DIR|URL",
    help="The git repository that a cartridge's memories are about.  [default: the current one]",
)
memory_id = click.argument("memory_id", metavar="ID")
scope_option = click.option(
    "--scope", multiple=True, metavar="TAG", help="A scope tag, such as a project. Repeatable."
)
evidence_option = click.option(
    "--evidence",
    multiple=True,
    metavar="ID",
    help="The id of evidence for it, which a hypothesis needs to be accepted. Repeatable.",
)


def on_a_store(function: Callable[..., None]) -> Callable[..., None]:
    """Add FILE and the options that open it to a command, which gets `store` and `as_json`."""

    @click.argument("file", type=options.PATH)
    @wraps(function)
    def with_store(
        file: Path, actor: str | None, grants: tuple[Path, ...], codebase: str, **others: Any
    ) -> None:
        with refusal_as_json(file, others["as_json"]):
            function(MemoryStore(file, actor=actor, grants=grants, codebase=codebase), **others)

    return options.actor(options.grants(codebase_option(options.as_json(with_store))))


def show_change(store: MemoryStore, memory: MemoryRecord, as_json: bool) -> None:
    """Print the id of a memory that was added or changed, and the state that it is in now."""
    if as_json:
        print_json({"path": str(store.path), "ok": True, **memory_json(memory)})
    else:
        print_line(f"{memory.id} is now in the state {memory.lifecycle_status}.")


def show_memories(memories: Iterable[MemoryRecord], as_json: bool, title: str = "Memories") -> None:
    """Print OACS memories as a table, or one JSON object for each."""
    if as_json:
        for memory in memories:
            print_json(memory_json(memory) | {"state": memory.lifecycle_status})
        return
    cells = (
        (
            memory.lifecycle_status,
            memory.id,
            f"D{memory.depth} {'hypothesis' if memory.is_hypothesis else memory.memory_type}",
            memory.content.text,
        )
        for memory in memories
    )
    show_sections(table(title, ("State", "Id", "Kind", "Text"), cells))
