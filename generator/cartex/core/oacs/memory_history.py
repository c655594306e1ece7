"""Hold memories in every state of the OACS life cycle, with the audit log of their changes.

OACS is a JSON format for the context that agents share. Each event in the log holds the hash of the
one before it. An event names a memory by its id and holds neither its text nor a hash of that, so
the log still verifies after the text is erased. This module touches no file, network or clock.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import quoted
from cartex.core.base.timestamps import format_time
from cartex.core.oacs.hashes import oacs_hash
from cartex.core.oacs.models import AuditEvent, MemoryRecord
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model

VERSION = "cartex.memory/1"

LifeCycleStatus = Literal[
    "observed", "candidate", "clarifying", "confirmed",
    "active", "deprecated", "superseded", "forgotten",
]  # fmt: skip
STATUSES: tuple[str, ...] = get_args(LifeCycleStatus)
"""The states of a memory, in order. A memory never goes back to an earlier one."""


class StoredHistory(Model):
    """A memory store's file: OACS memory records, and the OACS audit events of their changes."""

    schemaVersion: Literal["cartex.memory/1"]
    memories: list[MemoryRecord]
    audit: list[AuditEvent]


@dataclass
class MemoryHistory:
    """Memories by id, in the order in which they were added, and the audit log."""

    memories: dict[str, MemoryRecord] = field(default_factory=dict)
    audit: list[AuditEvent] = field(default_factory=list)

    @classmethod
    def parse(cls, data: bytes) -> "MemoryHistory":
        """Read what `to_bytes` wrote. Raise `Refused` if it is something else, or was edited."""
        content = jsontext.parse(data)
        if jsontext.dig(content, "schemaVersion") != VERSION:
            message = f"This is not a memory store: its schemaVersion is not {VERSION}."
            raise Refused(error("kind-unknown", message))
        stored = StoredHistory.read(content)
        history = cls({memory.id: memory for memory in stored.memories}, stored.audit)
        history._check_audit_log()
        history._check_memories()
        return history

    def to_bytes(self) -> bytes:
        """Return the JSON of a memory store's file."""
        memories = [as_json(memory) for memory in self.memories.values()]
        audit = [_event_json(event) for event in self.audit]
        return jsontext.compact({"schemaVersion": VERSION, "memories": memories, "audit": audit})

    def audit_json(self) -> list[JsonObject]:
        """Return the audit log in the form that `acs audit export` prints."""
        return [_event_json(event) for event in self.audit]

    def record(
        self, memory: MemoryRecord, operation: str, actor: str | None, when: datetime
    ) -> MemoryRecord:
        """Store a new or changed memory, log the `operation` that did it, and return it."""
        time = format_time(when)
        memory = sealed(memory).model_copy(
            update={"created_at": memory.created_at or time, "updated_at": time}
        )
        previous_hash = self.audit[-1].content_hash if self.audit else None
        event = AuditEvent(
            id=f"aud_{oacs_hash([previous_hash, memory.id])[:32]}",
            operation=operation,
            actor_id=actor,
            owner_actor_id=actor,
            target_id=memory.id,
            created_at=time,
            metadata={"lifecycle_status": memory.lifecycle_status},
            previous_hash=previous_hash,
            content_hash="",
        )
        self.audit.append(event.model_copy(update={"content_hash": _event_hash(event)}))
        self.memories[memory.id] = memory
        return memory

    def merge(self, other: "MemoryHistory", when: datetime) -> None:
        """Take each memory that `other` has in a later state, or that this history lacks."""
        for memory in other.memories.values():
            own = self.memories.get(memory.id)
            if own is None or _progress(memory) > _progress(own):
                self.record(memory, "memory.import", None, when)

    def _check_audit_log(self) -> None:
        previous_hash = None
        for number, event in enumerate(self.audit, 1):
            if (event.previous_hash, event.content_hash) != (previous_hash, _event_hash(event)):
                message = (
                    f"The audit log breaks at event {number} of {len(self.audit)}, so the store "
                    "was edited. Restore it from a copy."
                )
                raise Refused(error("audit-chain-broken", message, event.id))
            previous_hash = event.content_hash

    def _check_memories(self) -> None:
        """Check each memory's hash, and that it is in the state that the audit log last gave it.

        An active memory may have no event, as those have that `cartex memory add` recorded.
        """
        logged = {event.target_id: event.metadata.get("lifecycle_status") for event in self.audit}
        for memory in self.memories.values():
            status = memory.lifecycle_status
            has_logged_status = status in STATUSES and logged.pop(memory.id, "active") == status
            if not has_logged_status or memory.content_hash != sealed(memory).content_hash:
                message = "This memory was edited outside Cartex. Restore the store from a copy."
                raise Refused(error("hash-mismatch", message, memory.id))
        for memory_id in logged:
            message = f"The audit log names {quoted(memory_id)}, which the store doesn't hold."
            raise Refused(error("audit-chain-broken", message))


def sealed(memory: MemoryRecord) -> MemoryRecord:
    """Return the memory with the hash of its content."""
    return memory.model_copy(update={"content_hash": oacs_hash(memory.content.model_dump())})


def as_json(memory: MemoryRecord) -> JsonObject:
    """Return a memory in the form that `acs memory export` prints."""
    return memory.model_dump(exclude={"policy_warnings"})


def _event_json(event: AuditEvent) -> JsonObject:
    return event.model_dump(exclude={"updated_at"})


def _event_hash(event: AuditEvent) -> str:
    return oacs_hash(event.model_dump(exclude={"updated_at", "content_hash"}))


def _progress(memory: MemoryRecord) -> int:
    return STATUSES.index(memory.lifecycle_status)
