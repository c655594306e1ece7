"""Decide whether the best hit of a search clearly wins, and say why or why not.

A winner must match enough of the request, and some of that in its name or description, which keeps
out requests about something else. And it must be well ahead of the next hit, so that a near tie
isn't decided by chance.

A short skill rarely scores well, because it has too little text to repeat the request's words. So
it can also win with a larger lead, if its name and description have enough of those words.
This module only computes on the hits that it is given.
"""

from dataclasses import dataclass

from cartex.core.search import weights
from cartex.core.search.analysis import count_terms
from cartex.core.search.hits import Hit, Reason

CANDIDATES = 3
"""How many of the best hits a choice reports."""
_MIN_SHARE = 0.3
"""A hit scores well if it earns this share of the score that the request's words could give."""
_MIN_LEAD = 1.12
"""Such a hit wins if its score is at least this many times the runner-up's."""
_SHORT_BODY = 2000
"""A hit is short if its body has at most this many characters."""
_MIN_DESCRIBED_WORDS = 3
"""With a lower score, a short hit needs this many of the words in its name or description."""
_MIN_DESCRIBED_SHARE = 0.4
"""Fewer words will do if they are this share of the request. A rare word counts for more."""
_MIN_LEAD_BY_DESCRIPTION = 1.3
"""The lead that a hit needs to win in that way."""
_WORDS_NAMED = 5


@dataclass(frozen=True, slots=True)
class Choice:
    """The hit that clearly wins, if one does, and the reason in a sentence."""

    winner: Hit | None
    reason: str
    candidates: list[Hit]
    """The best hits, whether or not the first of them wins."""


def choose(hits: list[Hit], full_score: float, documents: int) -> Choice:
    """Return whether the first of `hits` wins.

    `full_score` is the most that a hit could earn, and `documents` is the size of the index.
    """
    if not hits:
        return Choice(None, "No skill matches any word of the request.", hits)
    best = hits[0]
    described = _described_words(best)
    if _own_score(best) > _MIN_SHARE * full_score:
        lead = _MIN_LEAD
    elif _is_short(best) and _are_enough(described, full_score, documents):
        lead = _MIN_LEAD_BY_DESCRIPTION
    else:
        reason = f"The nearest skill, {best.id}, matches too little of the request."
        return Choice(None, reason, hits)
    if best.document.description and not described:
        reason = f"The nearest skill, {best.id}, says nothing about this in its description."
        return Choice(None, reason, hits)
    if len(hits) > 1 and _own_score(best) < lead * max(map(_own_score, hits[1:])):
        return Choice(None, f"{best.id} and {hits[1].id} match about equally well.", hits)
    words = [reason.word for reason in best.matched_words[:_WORDS_NAMED]]
    return Choice(best, f"It matches {', '.join(words)}.", hits)


def _is_short(hit: Hit) -> bool:
    return sum(len(text) for _, text in hit.document.body) <= _SHORT_BODY


def _described_words(hit: Hit) -> list[Reason]:
    """Return the matches of those words of the request that the hit's name or description has."""
    terms = count_terms(f"{hit.document.title} {hit.document.description}").terms
    return [reason for reason in hit.matched_words if reason.term in terms]


def _are_enough(described: list[Reason], full_score: float, documents: int) -> bool:
    """Return whether these words are enough of the request. A corrected typo doesn't count."""
    # An identifier such as `dry-run` counts by its parts, which are among the words too.
    words = [reason for reason in described if reason.how == "word" and reason.term.isalnum()]
    rarity = sum(weights.rarity(documents, reason.documents) for reason in words)
    return len(words) >= _MIN_DESCRIBED_WORDS or rarity > _MIN_DESCRIBED_SHARE * full_score


def _own_score(hit: Hit) -> float:
    """Return the score without the bonus for resembling the best hits, which favours the first."""
    return sum(reason.score for reason in hit.explanation if reason.how != "feedback")
