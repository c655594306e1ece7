"""Choose the one skill that should handle a request, or say why no skill clearly wins.

It searches the documents that it is given, in memory. It runs no skill, and asks no language model.
"""

from dataclasses import dataclass, field, replace

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Reportable
from cartex.core.search.analysis import count_terms
from cartex.core.search.documents import Document
from cartex.core.search.index import Hit, SearchIndex

_MIN_LEAD = 1.25
"""The winner's score must be at least this many times the runner-up's."""
_MIN_SHARE_OF_TERMS = 1 / 3
"""The winner's name and description must match this share of the request's terms."""
_ENOUGH_TERMS = 3
"""Matching this many terms is enough, however long the request is."""
_CANDIDATES_REPORTED = 3


@dataclass(frozen=True, slots=True)
class RoutingDecision(Reportable):
    """The skill that was chosen and the artifact that holds it, or why none was chosen."""

    ok: bool
    """Whether a skill was chosen."""
    reason: str
    skill: str | None = None
    publisher: str | None = None
    artifact: str | None = None
    version: str | None = None
    candidates: list[JsonObject] = field(default_factory=list)
    """The skills that matched best, with their scores, whether or not one was chosen."""


def route(request: str, documents: list[Document]) -> RoutingDecision:
    """Return which of the skills among `documents` should handle `request`, if one clearly wins.

    A skill says when to use it in its name and description, so those must match. Its `SKILL.md`
    adds to its score, but can't make it win alone. Its other files are not searched.
    """
    skills = [replace(d, body=d.body[:1]) for d in documents if d.about.get("kind") == "skill"]
    # The space stops the search from treating the request's last word as unfinished.
    hits = SearchIndex.from_documents(skills).search(f"{request} ", _CANDIDATES_REPORTED)
    candidates = [
        {"skill": hit.id, "artifact": hit.document.about.get("artifact"), "score": hit.score}
        for hit in hits
    ]
    if objection := _why_no_winner(request, hits):
        return RoutingDecision(False, objection, candidates=candidates)
    best = hits[0]
    about = best.document.about
    reason = f"Its name and description match {', '.join(_words_in_name_or_description(best))}."
    return RoutingDecision(
        True, reason, best.id, about["publisher"], about["artifact"], about["version"], candidates
    )


def _why_no_winner(request: str, hits: list[Hit]) -> str | None:
    """Return the reason not to choose the first hit, or None if it clearly wins."""
    if not hits:
        return "No skill matches any word of the request."
    needed = min(_ENOUGH_TERMS, max(1, _MIN_SHARE_OF_TERMS * len(count_terms(request).terms)))
    if len(_words_in_name_or_description(hits[0])) < needed:
        return f"The nearest skill, {hits[0].id}, says too little about this in its description."
    if len(hits) > 1 and _own_score(hits[0]) < _MIN_LEAD * _own_score(hits[1]):
        return f"{hits[0].id} and {hits[1].id} match about equally well."
    return None


def _words_in_name_or_description(hit: Hit) -> list[str]:
    """Return the words of the request that match the skill's name or description."""
    terms = count_terms(f"{hit.document.title} {hit.document.description}").terms
    return [reason.word for reason in hit.explanation if reason.term in terms]


def _own_score(hit: Hit) -> float:
    """Return the score without the bonus for resembling the best hits, which favours the first."""
    return sum(reason.score for reason in hit.explanation if reason.how != "feedback")
