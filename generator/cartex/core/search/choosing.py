"""Decide whether the best hit of a search clearly wins, and say why or why not.

A winner must match enough of the request, and some of that in its name or description, which keeps
out requests about something else. And it must be well ahead of the next hit, so that a near tie isn't decided by
chance. This module only computes on the hits that it is given.
"""

from dataclasses import dataclass

from cartex.core.search.analysis import count_terms
from cartex.core.search.hits import Hit

CANDIDATES = 3
"""How many of the best hits a choice reports."""
_MIN_LEAD = 1.12
"""The winner's score must be at least this many times the runner-up's."""
_MIN_SHARE = 0.3
"""The winner must earn this share of the score that the request's words could give."""
_MIN_SHARE_WITHOUT_BODY = 0.2
"""The same for a document that is only a name and a description, where a word earns less."""
_WORDS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Choice:
    """The hit that clearly wins, if one does, and the reason in a sentence."""

    winner: Hit | None
    reason: str
    candidates: list[Hit]
    """The best hits, whether or not the first of them wins."""


def choose(hits: list[Hit], full_score: float) -> Choice:
    """Return whether the first of `hits` wins. `full_score` is the most that a hit could earn."""
    if not hits:
        return Choice(None, "No skill matches any word of the request.", hits)
    best = hits[0]
    has_body = any(text.strip() for _, text in best.document.body)
    if _own_score(best) <= (_MIN_SHARE if has_body else _MIN_SHARE_WITHOUT_BODY) * full_score:
        return Choice(
            None, f"The nearest skill, {best.id}, matches too little of the request.", hits
        )
    if not _describes_request(best):
        reason = f"The nearest skill, {best.id}, says nothing about this in its description."
        return Choice(None, reason, hits)
    if len(hits) > 1 and _own_score(best) < _MIN_LEAD * max(map(_own_score, hits[1:])):
        return Choice(None, f"{best.id} and {hits[1].id} match about equally well.", hits)
    words = [reason.word for reason in best.matched_words[:_WORDS_NAMED]]
    return Choice(best, f"It matches {', '.join(words)}.", hits)


def _describes_request(hit: Hit) -> bool:
    """Return whether the hit's name or description matches, or it has no description to go by."""
    document = hit.document
    terms = count_terms(f"{document.title} {document.description}").terms
    return not document.description or any(reason.term in terms for reason in hit.matched_words)


def _own_score(hit: Hit) -> float:
    """Return the score without the bonus for resembling the best hits, which favours the first."""
    return sum(reason.score for reason in hit.explanation if reason.how != "feedback")
