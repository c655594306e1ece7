"""Apply the rules of the OACS memory life cycle: who may do what to a memory, and in which state.

OACS is a JSON format for the context that agents share. The transitions, and the operations that a
grant must allow for each, are those of OACS's own program, `acs`. This module changes a
`MemoryHistory` that it is given, and touches no file, network or clock.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cartex.core.base.findings import Refused, UsageError, error, refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import listing, quoted
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.grants import Request, decide, may_read
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.memory_history import LifeCycleStatus, MemoryHistory, as_json, sealed
from cartex.core.oacs.models import CapabilityGrant, MemoryContent, MemoryRecord
from cartex.core.oacs.records import MEMORY, Record
from cartex.core.parsing import jsontext

TRANSITIONS: dict[str, tuple[LifeCycleStatus, ...]] = {
    "observed": ("candidate", "forgotten"),
    "candidate": ("clarifying", "confirmed", "active", "forgotten"),
    "clarifying": ("confirmed", "deprecated", "forgotten"),
    "confirmed": ("active", "deprecated", "forgotten"),
    "active": ("deprecated", "superseded", "forgotten"),
    "deprecated": ("superseded", "forgotten"),
    "superseded": ("forgotten",),
    "forgotten": (),
}
"""The states that a memory may go to from each state."""

_OPERATIONS: dict[LifeCycleStatus, str] = {
    "observed": "memory.observe",
    "candidate": "memory.propose",
    "clarifying": "memory.commit",
    "confirmed": "memory.commit",
    "active": "memory.commit",
    "deprecated": "memory.correct",
    "superseded": "memory.correct",
    "forgotten": "memory.forget",
}
"""The operation that an actor needs a grant for, to put a memory into each state."""


@dataclass(frozen=True, slots=True)
class MemoryLifeCycle:
    """What one actor may do to a history at one time. Each method raises `Refused` otherwise."""

    history: MemoryHistory
    actor: str | None
    """Whose grants apply. None stands for the store's owner, who needs no grant."""
    grants: Sequence[CapabilityGrant]
    now: datetime
    """The time by which grants expire."""
    stamp: datetime
    """The time that is recorded."""

    def create(self, memory: MemoryRecord, status: LifeCycleStatus) -> MemoryRecord:
        """Add a new memory, as `observed` or as a `candidate`."""
        self._require_for(memory, _OPERATIONS[status])
        new = memory.model_copy(update={"lifecycle_status": status, "owner_actor_id": self.actor})
        return self._record(_checked(new), _OPERATIONS[status])

    def move(
        self, memory_id: str, status: LifeCycleStatus, evidence: Sequence[str] = ()
    ) -> MemoryRecord:
        """Put a memory into another state, and add the ids in `evidence` to those that it cites.

        A memory that is forgotten loses all its content. One that is in that state stays as it is.
        """
        memory = self._for_change(memory_id, status)
        if memory.lifecycle_status == status:
            return memory
        evidence_refs = list(dict.fromkeys([*memory.evidence_refs, *evidence]))
        moved = memory.model_copy(
            update={"lifecycle_status": status, "evidence_refs": evidence_refs}
        )
        if status == "forgotten":
            moved = moved.model_copy(update={"content": MemoryContent(), "evidence_refs": []})
        elif status == "active" or evidence:
            _checked(moved)
        return self._record(moved, _OPERATIONS[status])

    def correct(self, memory_id: str, text: str, new_id: str) -> MemoryRecord:
        """Supersede a memory by a new, active one that says `text`, and return the new one."""
        old = self._for_change(memory_id, "superseded")
        if old.lifecycle_status == "superseded":
            message = "This memory has been corrected already. Correct the one that replaced it."
            raise Refused(error("memory-state", message, memory_id))
        new = old.model_copy(
            update={
                "id": new_id,
                "content": old.content.model_copy(update={"text": text}),
                "lifecycle_status": "active",
                "supersedes": old.id,
                "owner_actor_id": self.actor,
                "created_at": "",
            }
        )
        _checked(new)
        self.move(memory_id, "superseded")
        return self._record(new, "memory.correct")

    def supersede(self, memory_id: str, replacement_id: str) -> MemoryRecord:
        """Mark a memory as superseded by another one that is active, and return the first."""
        replacement = self.read(replacement_id)
        self._require_for(replacement, "memory.correct")
        if not replacement.is_active or replacement_id == memory_id:
            message = "Only another memory, which is active, can replace a memory."
            raise Refused(error("memory-state", message, replacement_id))
        old = self.move(memory_id, "superseded")
        if replacement.supersedes is None:
            self._record(replacement.model_copy(update={"supersedes": old.id}), "memory.correct")
        return old

    def read(self, memory_id: str) -> MemoryRecord:
        """Return a memory in any state. A forgotten one has no content."""
        memory = self.history.memories.get(memory_id)
        if memory is None:
            message = f"The store has no memory {quoted(memory_id)} that can be read or changed."
            raise Refused(error("memory-unknown", message))
        self._require_for(memory, "memory.read")
        return memory

    def readable(self, operation: str, scope: Sequence[str] = ()) -> list[MemoryRecord]:
        """Return the memories that have every tag in `scope`, and that the actor may read.

        The actor also needs a grant for `operation`, such as `memory.query`, in that scope.
        """
        self.require(operation, scope)
        return [
            memory
            for memory in self.history.memories.values()
            if set(scope) <= set(memory.scope)
            and (self.actor is None or may_read(self.actor, memory, self.grants, self.now).ok)
        ]

    def require(
        self,
        operation: str,
        scope: Sequence[str] = (),
        depth: int | None = None,
        namespace: str = "default",
    ) -> None:
        """Raise `Refused` unless the actor is the owner, or has a grant for this operation."""
        if self.actor is not None:
            request = Request(self.actor, operation, scope, depth, namespace)
            decision = decide(request, self.grants, self.now)
            if not decision.ok:
                message = f"{self.actor} may not do {operation} here: {decision.reason}."
                raise Refused(error("not-granted", message))

    def _for_change(self, memory_id: str, status: LifeCycleStatus) -> MemoryRecord:
        """Return the memory, if the actor may put it into `status` and the life cycle allows it."""
        memory = self.read(memory_id)
        self._require_for(memory, _OPERATIONS[status])
        current = memory.lifecycle_status
        if status != current and status not in TRANSITIONS[current]:
            allowed = listing(TRANSITIONS[current]) or "none"
            message = (
                f"This memory is in the state {current}, so it can't become {status}. "
                f"The states that it can go to are: {allowed}."
            )
            raise Refused(error("memory-state", message, memory_id))
        return memory

    def _require_for(self, memory: MemoryRecord, operation: str) -> None:
        self.require(operation, memory.scope, memory.depth, memory.namespace)

    def _record(self, memory: MemoryRecord, operation: str) -> MemoryRecord:
        return self.history.record(memory, operation, self.actor, self.stamp)


def _checked(memory: MemoryRecord) -> MemoryRecord:
    """Return the memory if it has text, is within the limit, and breaks no rule of OACS."""
    try:
        size = len(jsontext.compact(as_json(memory)))
    except ValueError:  # Bytes in an argument that aren't text arrive as lone surrogates.
        raise UsageError("A memory's text, tags and scope must be valid text.") from None
    if not memory.content.text.strip():
        raise UsageError("A memory's text must not be empty.")
    LIMITS.enforce("memory_bytes", size, "The memory's size")
    record = Record(MEMORY, as_json(sealed(memory)))
    refuse_errors(dict.fromkeys([*check_record(record), *leak_findings(record)]))
    return memory
