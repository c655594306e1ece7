"""Name the one skill that should handle a request, or abstain."""

from dataclasses import dataclass, field, replace

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Reportable
from cartex.core.search.analysis import tally
from cartex.core.search.documents import Document
from cartex.core.search.index import Hit, SearchIndex

_LEAD = 1.25
"""How far ahead of the runner-up the winner must be."""
_LEAST_SHARE = 1 / 3
"""Of the request's words, how many its name and description must hold, unless they hold three."""


@dataclass(frozen=True, slots=True)
class RoutingDecision(Reportable):
    ok: bool
    reason: str
    skill: str | None = None
    publisher: str | None = None
    artifact: str | None = None
    version: str | None = None
    candidates: list[JsonObject] = field(default_factory=list)


def _terms(text: str) -> set[str]:
    return set(tally(text)[0])


def route(request: str, documents: list[Document]) -> RoutingDecision:
    """A skill says when to use it in its name and description. Its instructions only break ties."""
    skills = [replace(d, body=d.body[:1]) for d in documents if d.about.get("kind") == "skill"]
    hits = SearchIndex.from_documents(skills).search(f"{request} ", 3)  # Its last word is whole.
    candidates = [
        {"skill": hit.id, "artifact": hit.document.about.get("artifact"), "score": hit.score}
        for hit in hits
    ]
    if doubt := _doubt(request, hits):
        return RoutingDecision(False, doubt, candidates=candidates)
    best = hits[0]
    about = best.document.about
    reason = f"Its name and description match {', '.join(_declared_matches(best))}."
    return RoutingDecision(
        True, reason, best.id, about["publisher"], about["artifact"], about["version"], candidates
    )


def _declared_matches(hit: Hit) -> list[str]:
    declared = _terms(f"{hit.document.title} {hit.document.description}")
    return [reason.word for reason in hit.explanation if reason.term in declared]


def _doubt(request: str, hits: list[Hit]) -> str | None:
    if not hits:
        return "No skill matches any word of the request."
    matched = len(_declared_matches(hits[0]))
    if matched < min(3, max(1, _LEAST_SHARE * len(_terms(request)))):
        return f"The nearest skill, {hits[0].id}, says too little about this in its description."
    if len(hits) > 1 and _lexical(hits[0]) < _LEAD * _lexical(hits[1]):
        return f"{hits[0].id} and {hits[1].id} match about equally well."
    return None


def _lexical(hit: Hit) -> float:
    """Feedback rewards likeness to the leaders, which says nothing of who should lead."""
    return sum(reason.score for reason in hit.explanation if reason.how != "feedback")
