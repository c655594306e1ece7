"""Build a capsule for a query, from the best matching passages that fit a budget of tokens.

A capsule is context for an agent in the OACS format. It names memory records, each of which holds
one passage here. This module searches the text that it is given, in memory. It signs nothing and
touches no file or network.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from cartex.core.base.findings import errors_in, passes
from cartex.core.base.messages import listing
from cartex.core.base.tokens import estimate_tokens
from cartex.core.oacs import records as types
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.grants import may_read
from cartex.core.oacs.hashes import oacs_hash, seal_capsule
from cartex.core.oacs.models import CapabilityGrant, MemoryContent, MemoryRecord
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import Record
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex
from cartex.core.search.passages import passages

_MIN_PASSAGE_TOKENS, _MAX_PASSAGE_TOKENS = 24, 160
_MAX_CANDIDATES = 200
_MIN_RELATIVE_SCORE = 0.2
"""A passage that scores less than this fraction of the best is left out, even if it would fit."""


@dataclass(frozen=True, slots=True)
class ContextRequest:
    """What a capsule should be about, and the limits on what it may hold."""

    query: str
    budget: int
    """The most tokens that the passages may add up to."""
    scope: Sequence[str] = ()
    """An OACS memory is used only if it has all of these scope tags."""
    actor: str | None = None
    """If set, an OACS memory is used only if the grants let this actor read it."""


@dataclass(frozen=True, slots=True)
class PassageChoice:
    """Whether one matching passage was included, and why. Its fields are keys of `--json` output."""

    id: str
    source: str
    included: bool
    reason: str
    score: float
    tokens: int
    hypothesis: bool
    """Whether the memory is a guess, which OACS forbids treating as a fact."""


@dataclass(frozen=True, slots=True)
class _Passage:
    """A text that could be included: `record` goes into the bundle, and `memory` is searched."""

    record: Record
    memory: MemoryRecord
    source: str
    title: str = ""
    needs_grant: bool = False
    """Whether access grants apply. They do to OACS memories, but not to text from cartridges."""


def assemble(
    request: ContextRequest, documents: list[Document], records: list[Record], now: datetime
) -> tuple[list[Record], list[PassageChoice]]:
    """Choose the passages, and return the records to bundle and the decision on each match.

    The first record is the new capsule, and the rest are those that it names. `documents` come from
    cartridges and are split into passages. The OACS memories among `records` stay whole and
    unchanged, so that their hashes stay valid.
    """
    stored = {record.id: record for record in records if record.type == types.MEMORY}
    candidates = [
        _Passage(record, memory, memory.id, needs_grant=True)
        for record in stored.values()
        if (memory := record.as_model(MemoryRecord))
    ]
    candidates += [
        passage for document in documents for passage in _split_into_passages(document, request)
    ]
    index = SearchIndex.from_documents(
        Document(
            number,
            description=p.title,
            tags=tuple(p.memory.content.tags),
            body=(("", p.memory.content.text),),
        )
        for number, p in enumerate(candidates)
    )
    grants = valid_records(records, CapabilityGrant)
    chosen: dict[str, _Passage] = {}
    choices, tokens_left, best_score = [], request.budget, 0.0
    # The final space marks the last word as complete, so that it is not matched as a prefix.
    for hit in index.search(request.query + " ", _MAX_CANDIDATES):
        passage = candidates[hit.id]
        memory = passage.memory
        cost = estimate_tokens(memory.content.text)
        objection = _why_unusable(passage, request, grants, now)
        if not objection:
            best_score = best_score or hit.score
            if memory.content.text in chosen:
                objection = "the same text is already in"
            elif hit.score < _MIN_RELATIVE_SCORE * best_score:
                objection = "it matches far less well than the best"
            elif cost > tokens_left:
                objection = f"it needs {cost} tokens, and {tokens_left} are left"
            else:
                chosen[memory.content.text] = passage
                tokens_left -= cost
        reason = (
            objection or f"it matches {listing(part.word for part in hit.explanation if part.word)}"
        )
        choices.append(
            PassageChoice(
                memory.id,
                passage.source,
                not objection,
                reason,
                hit.score,
                cost,
                memory.is_hypothesis,
            )
        )
    return _capsule_records(request, list(chosen.values()), records), choices


def _split_into_passages(document: Document, request: ContextRequest) -> Iterator[_Passage]:
    """Yield the document's passages, each as a new OACS memory record."""
    about = document.about
    origin = f"{about['publisher']}/{about['artifact']}@{about['version']}"
    kind = "procedure" if about["kind"] == "skill" else "knowledge"
    size = max(_MIN_PASSAGE_TOKENS, min(_MAX_PASSAGE_TOKENS, request.budget // 2))
    for file, whole in document.body:
        for heading, text in passages(whole, size):
            content = MemoryContent(
                text=f"{heading}\n{text}".strip(), kind=kind, tags=[f"source:{origin}/{file}"]
            ).model_dump()
            digest = oacs_hash(content)
            data: JsonObject = {
                "id": f"mem_{digest[:32]}",
                "memory_type": kind,
                "depth": 2,
                "content": content,
            }
            data |= {"lifecycle_status": "active", "status": "active", "namespace": "default"}
            data |= {"scope": list(request.scope), "evidence_refs": [], "content_hash": digest}
            # Search uses a copy without the tag, so that a query doesn't match the source's name.
            memory = MemoryRecord.read(data | {"content": content | {"tags": []}})
            yield _Passage(Record(types.MEMORY, data), memory, f"{origin}: {file}", document.title)


def _why_unusable(
    passage: _Passage, request: ContextRequest, grants: list[CapabilityGrant], now: datetime
) -> str | None:
    """Return why the passage may not be used however well it matches, or None if it may."""
    memory = passage.memory
    if not memory.is_active:
        return f"it is {memory.lifecycle_status}, not active"
    if lacking := [tag for tag in request.scope if tag not in memory.scope]:
        return f"it is outside the scope {listing(lacking)}"
    if passage.needs_grant and request.actor:
        decision = may_read(request.actor, memory, grants, now)
        if not decision.ok:
            return f"{request.actor} may not read it: {decision.reason}"
    faults = errors_in(check_record(passage.record))
    return f"it fails a check ({faults[0].code})" if faults else None


def _capsule_records(
    request: ContextRequest, chosen: list[_Passage], records: list[Record]
) -> list[Record]:
    """Return a capsule with its checksum, then the chosen memories and their valid evidence."""
    wanted = {ref for passage in chosen for ref in passage.memory.evidence_refs}
    evidence = {
        r.id: r
        for r in records
        if r.type == types.EVIDENCE and r.id in wanted and passes(check_record(r))
    }
    has_hypotheses = any(passage.memory.is_hypothesis for passage in chosen)
    fields: JsonObject = {
        "version": "0.1",
        "capsule_type": "context_capsule",
        "purpose": request.query,
        "actor_id": request.actor,
        "scope": list(request.scope),
        "token_budget": request.budget,
        "included_memories": [passage.memory.id for passage in chosen],
        "evidence_refs": list(evidence),
        # OACS grades memories by depth, and those at depths D3 to D5 are hypotheses.
        "forbidden_assumptions": ["That a D3-D5 memory is a fact"] if has_hypotheses else [],
        "permissions": {},
    }
    capsule = seal_capsule({"id": f"ctx_{oacs_hash(fields)[:32]}", **fields})
    return [
        Record(types.CAPSULE, capsule),
        *(passage.record for passage in chosen),
        *evidence.values(),
    ]
