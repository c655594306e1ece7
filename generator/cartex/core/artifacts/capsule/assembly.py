"""Build a capsule for a question: the best passages that fit a budget, and a reason for each."""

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
from cartex.core.oacs.reading import views
from cartex.core.oacs.records import Record
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex
from cartex.core.search.passages import passages

_PASSAGE_TOKENS, _SMALLEST_PASSAGE = 160, 24
_MOST_CANDIDATES = 200
_WEAKEST = 0.2
"""Of the best score. Spare budget is no reason to include a poor match."""


@dataclass(frozen=True, slots=True)
class Brief:
    query: str
    budget: int
    scope: Sequence[str] = ()
    actor: str | None = None
    """If set, an OACS memory is used only if the grants let this actor read it."""


@dataclass(frozen=True, slots=True)
class Choice:
    id: str
    source: str
    included: bool
    reason: str
    score: float
    tokens: int
    hypothesis: bool


@dataclass(frozen=True, slots=True)
class _Passage:
    record: Record
    memory: MemoryRecord
    source: str
    title: str = ""
    is_governed: bool = False


def assemble(
    brief: Brief, documents: list[Document], records: list[Record], now: datetime
) -> tuple[list[Record], list[Choice]]:
    """(a sealed capsule followed by the records it names, every matching passage's fate).

    `documents` come from cartridges and are cut into passages. OACS memories stay whole and
    unchanged, so that their hashes still hold.
    """
    stored = {record.id: record for record in records if record.type == types.MEMORY}
    pool = [
        _Passage(r, m, m.id, is_governed=True)
        for r in stored.values()
        if (m := r.view(MemoryRecord))
    ]
    pool += [passage for document in documents for passage in _cut(document, brief)]
    index = SearchIndex.from_documents(
        Document(
            number,
            description=p.title,
            tags=tuple(p.memory.content.tags),
            body=(("", p.memory.content.text),),
        )
        for number, p in enumerate(pool)
    )
    grants = views(records, CapabilityGrant)
    chosen: dict[str, _Passage] = {}
    choices, room, best = [], brief.budget, 0.0
    for hit in index.search(brief.query + " ", _MOST_CANDIDATES):
        passage = pool[hit.id]
        memory = passage.memory
        cost = estimate_tokens(memory.content.text)
        if not (objection := _barred(passage, brief, grants, now)):
            best = best or hit.score
            if memory.content.text in chosen:
                objection = "the same text is already in"
            elif hit.score < _WEAKEST * best:
                objection = "it matches far less well than the best"
            elif cost > room:
                objection = f"it needs {cost} tokens, and {room} are left"
            else:
                chosen[memory.content.text] = passage
                room -= cost
        reason = (
            objection or f"it matches {listing(part.word for part in hit.explanation if part.word)}"
        )
        choices.append(
            Choice(
                memory.id,
                passage.source,
                not objection,
                reason,
                hit.score,
                cost,
                memory.is_hypothesis,
            )
        )
    return _sealed(brief, list(chosen.values()), records), choices


def _cut(document: Document, brief: Brief) -> Iterator[_Passage]:
    about = document.about
    origin = f"{about['publisher']}/{about['artifact']}@{about['version']}"
    kind = "procedure" if about["kind"] == "skill" else "knowledge"
    size = max(_SMALLEST_PASSAGE, min(_PASSAGE_TOKENS, brief.budget // 2))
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
            data |= {"scope": list(brief.scope), "evidence_refs": [], "content_hash": digest}
            # The tag is not for matching.
            memory = MemoryRecord.read(data | {"content": content | {"tags": []}})
            yield _Passage(Record(types.MEMORY, data), memory, f"{origin}: {file}", document.title)


def _barred(
    passage: _Passage, brief: Brief, grants: list[CapabilityGrant], now: datetime
) -> str | None:
    memory = passage.memory
    if not memory.is_active:
        return f"it is {memory.lifecycle_status}, not active"
    if lacking := [tag for tag in brief.scope if tag not in memory.scope]:
        return f"it is outside the scope {listing(lacking)}"
    if (
        passage.is_governed
        and brief.actor
        and not (decision := may_read(brief.actor, memory, grants, now)).ok
    ):
        return f"{brief.actor} may not read it: {decision.reason}"
    faults = errors_in(check_record(passage.record))
    return f"it fails a check ({faults[0].code})" if faults else None


def _sealed(brief: Brief, chosen: list[_Passage], records: list[Record]) -> list[Record]:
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
        "purpose": brief.query,
        "actor_id": brief.actor,
        "scope": list(brief.scope),
        "token_budget": brief.budget,
        "included_memories": [passage.memory.id for passage in chosen],
        "evidence_refs": list(evidence),
        "forbidden_assumptions": ["That a D3-D5 memory is a fact"] * has_hypotheses,
        "permissions": {},
    }
    capsule = seal_capsule({"id": f"ctx_{oacs_hash(fields)[:32]}", **fields})
    return [
        Record(types.CAPSULE, capsule),
        *(passage.record for passage in chosen),
        *evidence.values(),
    ]
