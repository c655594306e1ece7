"""Convert between a cartridge's memory rows and the full history of its memories.

In ACX, the cartridge format, a memory is a row with no state, and a reader uses every row. In OACS,
the standard for agents' context, a memory has a state, such as proposed, active or retired. So only
an active memory gets a row. The memories of every state, with their audit log, are kept in one
unsigned file of the cartridge, `HISTORY_FILE`.

This module reads this device's log of accepted rows, and writes nothing.
"""

from collections.abc import Iterable

from cartex.agent.memory.accepted import is_accepted
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.learned import Learned
from cartex.core.base.findings import Refused, error
from cartex.core.oacs.memory_history import MemoryHistory, sealed
from cartex.core.oacs.models import MemoryContent, MemoryRecord
from cartex.core.parsing.jsontext import JsonObject

HISTORY_FILE = "save/cartex/memory-history.json"
CODEBASE_TAG = "codebase:"
"""The start of the tag by which an OACS memory in a cartridge names its codebase's fingerprint."""


def stored_history(cartridge: Cartridge) -> MemoryHistory:
    """Return the history in the cartridge, whoever wrote it. It is empty if there is none."""
    file = cartridge.rom.save_files.get(HISTORY_FILE)
    return MemoryHistory.parse(file.read()) if file else MemoryHistory()


def has_unknown_history(cartridge: Cartridge) -> bool:
    """Return whether the cartridge holds a history that this device neither wrote nor merged."""
    file = cartridge.rom.save_files.get(HISTORY_FILE)
    return file is not None and not is_accepted(cartridge, file.read())


def accepted_history(cartridge: Cartridge, rows: Iterable[Learned]) -> MemoryHistory:
    """Return the cartridge's history, with each of the `rows` that it lacks as an active memory.

    Raise `Refused` if this device neither wrote nor merged that history.
    """
    if has_unknown_history(cartridge):
        message = (
            "This cartridge's memories were last changed elsewhere, and are not signed. "
            "If you trust them, merge the file with itself: `cartex memory merge FILE FILE`."
        )
        raise Refused(error("memory-unknown", message))
    history = stored_history(cartridge)
    for row in rows:
        if row.ids.isdisjoint(history.memories):
            memory = _as_oacs_memory(row)
            history.memories[memory.id] = memory
    return history


def rows_in_step(rows: Iterable[Learned], history: MemoryHistory) -> list[Learned]:
    """Return `rows` without the memories that are no longer active, and with the new active ones."""
    inactive = {name for name, memory in history.memories.items() if not memory.is_active}
    kept = [row for row in rows if row.ids.isdisjoint(inactive)]
    settled = inactive.union(*(row.ids for row in kept))
    return kept + [_as_row(m) for name, m in history.memories.items() if name not in settled]


def new_row(memory_id: str, fingerprint: str, fields: JsonObject) -> Learned:
    """Return the ACX row of a memory about the codebase `fingerprint`."""
    record: JsonObject = {
        "sourceType": "memory",
        "portable": False,
        "zone": "save",
        "repoId": None,
        "xpAwarded": 0,
        "repoLabel": "field-learned",
        "projectLabel": "field-learned",
        "id": memory_id,
        "codebaseFingerprint": fingerprint,
        "artifactFingerprint": "",
    }
    return Learned.of(record | fields)


def default_title(text: str) -> str:
    """Return the title of a memory that was given none."""
    return " ".join(text.split()[:8])


def _as_row(memory: MemoryRecord) -> Learned:
    tags = memory.content.tags
    codebase = next((tag for tag in tags if tag.startswith(CODEBASE_TAG)), CODEBASE_TAG + "unknown")
    # A row has no field that marks a hypothesis, so without this label it would look like a fact.
    label = "Hypothesis: " if memory.is_hypothesis else ""
    fields = {
        "title": label + default_title(memory.content.text),
        "summary": memory.content.text,
        "tags": [tag for tag in tags if tag != codebase],
        "impact": "neutral",
        "timestamp": memory.created_at,
    }
    return new_row(memory.id, codebase.removeprefix(CODEBASE_TAG), fields)


def _as_oacs_memory(row: Learned) -> MemoryRecord:
    fingerprint, is_foreign = row.partition
    tags = [CODEBASE_TAG + ("foreign" if is_foreign else fingerprint), *row.fields["tags"]]
    memory = MemoryRecord(
        id=min(row.ids),
        memory_type="fact",
        depth=2,
        status="active",
        namespace="default",
        scope=[],
        content=MemoryContent(text=row.fields["summary"], tags=tags),
        created_at=row.fields["timestamp"],
        updated_at=row.fields["timestamp"],
    )
    return sealed(memory)
