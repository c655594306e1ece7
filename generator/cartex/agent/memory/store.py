"""`MemoryStore`: take memories through the OACS life cycle, from proposed to forgotten.

The library, the `cartex memory` commands and the MCP server all use this class. It reads and
rewrites the store's file, and reads the files of grants, at every call. For a cartridge it also runs
git, to identify the codebase.
"""

import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cartex.agent.memory import files
from cartex.agent.memory.cartridge_history import CODEBASE_TAG
from cartex.agent.memory.codebase import fingerprint_of
from cartex.core.base.findings import CartexError, UsageError, refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.life_cycle import MemoryLifeCycle
from cartex.core.oacs.memory_history import MemoryHistory, as_json
from cartex.core.oacs.models import CapabilityGrant, MemoryRecord
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import GRANT
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex
from cartex.system import clock
from cartex.system.records import read_records

ReviewStatus = Literal["candidate", "clarifying", "confirmed"]
"""The states that a memory may pass through before it is accepted."""


class MemoryStore:
    """The memories in a JSON file, which the first change creates, or in a cartridge.

    With an `actor`, every call needs one of that actor's OACS grants from the files in `grants`.
    Without one, the caller is the store's owner. In a cartridge, a memory is about `codebase`.
    A call raises `Refused`, and changes nothing, if the grants or the life cycle forbid it.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        actor: str | None = None,
        grants: Iterable[str | os.PathLike[str]] = (),
        codebase: str = ".",
    ) -> None:
        self.path, self.actor, self.codebase = Path(path), actor, codebase
        self._grant_files = [Path(file) for file in grants]
        if self._grant_files and actor is None:
            raise UsageError("Name the actor whose grants apply, with --actor.")

    def observe(self, text: str, *, scope: Sequence[str] = ()) -> MemoryRecord:
        """Record a raw trace, at depth 0. It must become a candidate before it can be accepted."""
        memory = self._new_memory(text, "trace", 0, scope, (), ())
        return self._change(lambda cycle: cycle.create(memory, "observed"), grows=True)

    def propose(
        self,
        text: str,
        *,
        memory_type: str = "fact",
        depth: int = 2,
        scope: Sequence[str] = (),
        tags: Sequence[str] = (),
        evidence: Sequence[str] = (),
    ) -> MemoryRecord:
        """Record a candidate, which is not recalled until it is accepted."""
        memory = self._new_memory(text, memory_type, depth, scope, tags, evidence)
        return self._change(lambda cycle: cycle.create(memory, "candidate"), grows=True)

    def review(self, memory_id: str, status: ReviewStatus) -> MemoryRecord:
        """Move a memory to a later state on its way to being accepted."""
        return self._change(lambda cycle: cycle.move(memory_id, status))

    def accept(self, memory_id: str, *, evidence: Sequence[str] = ()) -> MemoryRecord:
        """Make a memory active. A hypothesis, of depth 3 or more, must cite evidence by then."""
        return self._change(lambda cycle: cycle.move(memory_id, "active", evidence), grows=True)

    def correct(self, memory_id: str, text: str) -> MemoryRecord:
        """Supersede a memory by a new, active one that says `text`, and return the new one."""
        return self._change(lambda cycle: cycle.correct(memory_id, text, _new_id()), grows=True)

    def retire(self, memory_id: str, *, replaced_by: str | None = None) -> MemoryRecord:
        """Stop recalling a memory, and keep its text. It becomes deprecated, or superseded."""
        if replaced_by is None:
            return self._change(lambda cycle: cycle.move(memory_id, "deprecated"))
        return self._change(lambda cycle: cycle.supersede(memory_id, replaced_by))

    def forget(self, memory_id: str) -> MemoryRecord:
        """Erase a memory's content. Its id, type, scope and times stay, as the audit log does."""
        return self._change(lambda cycle: cycle.move(memory_id, "forgotten"))

    def read(self, memory_id: str) -> MemoryRecord:
        """Return one memory, in whatever state it is."""
        return self._life_cycle(files.load(self.path)).read(memory_id)

    def memories(self, *, scope: Sequence[str] = ()) -> list[MemoryRecord]:
        """Return the memories in every state that have all the tags in `scope`, oldest first."""
        return self._life_cycle(files.load(self.path)).readable("memory.query", scope)

    def recall(
        self, query: str, *, scope: Sequence[str] = (), limit: int = 10
    ) -> list[MemoryRecord]:
        """Return the active memories that match `query`, the best first."""
        active = self._in_use(self.memories(scope=scope))
        index = SearchIndex.from_documents(
            Document(number, tags=tuple(memory.content.tags), body=(("", memory.content.text),))
            for number, memory in enumerate(active)
        )
        # The final space marks the last word as complete, so that it is not matched as a prefix.
        return [active[hit.id] for hit in index.search(query + " ", limit)]

    def export(self, *, scope: Sequence[str] = ()) -> list[JsonObject]:
        """Return the active memories as OACS records, which `acs memory import` reads."""
        readable = self._life_cycle(files.load(self.path)).readable("memory.export", scope)
        return [as_json(memory) for memory in self._in_use(readable)]

    def audit_log(self) -> list[JsonObject]:
        """Return the OACS audit events, whose chain of hashes has just been checked."""
        history = files.load(self.path)
        self._life_cycle(history).require("audit.read")
        return history.audit_json()

    def _in_use(self, memories: list[MemoryRecord]) -> list[MemoryRecord]:
        """Return the active memories. In a cartridge, they must also be about this codebase."""
        active = [memory for memory in memories if memory.is_active]
        if not files.is_cartridge(self.path):
            return active
        with suppress(CartexError):  # If the codebase can't be identified, no memory is about it.
            tag = CODEBASE_TAG + fingerprint_of(self.codebase)
            return [memory for memory in active if tag in memory.content.tags]
        return []

    def _new_memory(
        self,
        text: str,
        memory_type: str,
        depth: int,
        scope: Sequence[str],
        tags: Sequence[str],
        evidence: Sequence[str],
    ) -> MemoryRecord:
        if files.is_cartridge(self.path):
            tags = [CODEBASE_TAG + fingerprint_of(self.codebase), *tags]
        return MemoryRecord.read(
            {
                "id": _new_id(),
                "memory_type": memory_type,
                "depth": depth,
                "status": "active",
                "namespace": "default",
                "scope": list(scope),
                "content": {"text": text, "kind": memory_type, "tags": list(tags)},
                "evidence_refs": list(evidence),
            }
        )

    def _life_cycle(self, history: MemoryHistory) -> MemoryLifeCycle:
        grants = [record for record in read_records(self._grant_files) if record.type == GRANT]
        refuse_errors(finding for record in grants for finding in check_record(record))
        valid = valid_records(grants, CapabilityGrant)
        return MemoryLifeCycle(history, self.actor, valid, clock.now(), clock.stamp())

    def _change(
        self, step: Callable[[MemoryLifeCycle], MemoryRecord], *, grows: bool = False
    ) -> MemoryRecord:
        """Apply one step under the store's lock, and return the memory that it returns.

        Only a step that `grows` the store is limited, so that a full store can still forget.
        """
        results = []

        def edit(history: MemoryHistory) -> None:
            results.append(step(self._life_cycle(history)))
            if grows:
                LIMITS.enforce("memory_store_bytes", len(history.to_bytes()), "The store's size")

        files.change(self.path, edit)
        return results[0]


def _new_id() -> str:
    """Return a random id. One that was derived from the text would let others test guesses of it."""
    return f"mem_{uuid.uuid4().hex[:16]}"
