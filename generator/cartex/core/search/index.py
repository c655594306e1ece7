"""Answer a query from a search index with ranked hits, each with the reasons for its score.

`SearchIndex` reads an index's files through a function that the caller gives, or builds an index in
memory. It touches no file or network itself.
"""

import heapq
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cartex.core.base.findings import UsageError
from cartex.core.search import feedback, layout
from cartex.core.search.analysis import is_unspaced, normalize_name, term_of
from cartex.core.search.choosing import CANDIDATES, Choice, choose
from cartex.core.search.documents import Document
from cartex.core.search.hits import Hit, Reason
from cartex.core.search.indexing import write_index
from cartex.core.search.matching import (
    TermMatch,
    full_score,
    match_pairs,
    match_words,
    score_documents,
)
from cartex.core.search.query import Query
from cartex.core.search.reader import FetchAll, IndexReader, refusing_malformed_index

__all__ = ["Hit", "Ranking", "Reason", "SearchIndex"]

_MAX_DOCUMENTS_READ_FOR_PHRASES = 500
_SCORE_DECIMALS = 6


class Ranking(NamedTuple):
    """All the results of a query."""

    numbers: list[int]
    """The numbers of the documents in the index, the best first."""
    terms: list[str]
    """The terms that the query matched."""


class _Scored(NamedTuple):
    matches_by_word: list[list[TermMatch]]
    exact_names: Collection[int]
    """The documents whose name is the query."""
    scores: dict[int, float]


class SearchIndex:
    """A full-text index. Use `from_documents` to build one.

    The constructor opens a stored index. `top` is the name of its top file, which leads to all the
    others, and `fetch` returns the content of the files whose names it is given.
    """

    def __init__(self, top: str, fetch: FetchAll) -> None:
        self._reader = IndexReader(top, fetch)

    @classmethod
    def from_documents(cls, documents: Iterable[Mapping[str, Any] | Document]) -> "SearchIndex":
        """Build an index in memory, from `Document`s or mappings.

        A mapping must have an `id`. Its `title`, `text`, `description` and `tags` are searched. Its
        `kind`, `publisher`, `status`, `level` and `version` are returned with a hit. A query can
        filter on the first four of those, on its `tags`, and on its `license`.
        """
        files: dict[str, bytes] = {}
        top = write_index(
            [d if isinstance(d, Document) else Document.of(d) for d in documents], files.__setitem__
        )
        return cls(top, lambda names: [files[name] for name in names])

    def __len__(self) -> int:
        """Return the number of documents, including those that a plain query leaves out."""
        return self._reader.count

    def search(self, query: str, limit: int = 10, *, include: Collection[str] = ()) -> list[Hit]:
        """Return up to `limit` hits, the best first. Raise `Refused` if the index is damaged.

        Withdrawn artifacts and pages of the manual are left out, unless `include` or a filter in
        the query names `status:withdrawn` or `kind:manual`.
        """
        with refusing_malformed_index():
            return self._search(Query.parse(query), max(0, limit), include)

    def route(self, request: str) -> Hit | None:
        """Return the hit that clearly fits `request` best, or None if there is no such hit."""
        return self.choose(request).winner

    def choose(self, request: str, candidates: int = CANDIDATES) -> Choice:
        """Return what `route` decides, with the reason and the hits that it compared."""
        # The space stops the search from treating the request's last word as unfinished.
        query = Query.parse(f"{request} ")
        # A request often quotes an error message or a value, which no skill has to contain.
        query = replace(query, phrases=[])
        with refusing_malformed_index():
            hits = self._search(query, candidates, ())
            return choose(hits, full_score(self._reader, query), len(self))

    def ranking(self, query: str, include: Collection[str] = ()) -> Ranking:
        """Return every document that `search` would find, in its order but without feedback.

        No document is read, unless the query has a phrase.
        """
        with refusing_malformed_index():
            parsed = Query.parse(query)
            matches_by_word, exact_names, scores = self._score(parsed, include)
            count = _MAX_DOCUMENTS_READ_FOR_PHRASES if parsed.phrases else len(scores)
            numbers = self._best_with_phrases(scores, exact_names, count, parsed.phrases)
        return Ranking(numbers, [match.term for matches in matches_by_word for match in matches])

    def _score(self, query: Query, include: Collection[str]) -> _Scored:
        """Score the documents that match a word, and apply the filters."""
        reader = self._reader
        for facet in query.facets:
            if (name := facet.partition(":")[0]) not in reader.filters:
                raise UsageError(
                    f"This Exchange was built by an older Cartex, and its index can't answer {name}: "
                    "filters. Ask its operator to rebuild it."
                )
        reader.prefetch(_keys_of(query))
        matches_by_word = match_words(reader, query) + match_pairs(reader, query)
        exact_names = reader.postings(layout.exact_name_key(query.name)).keys()
        scores = dict.fromkeys(exact_names, 0.0) | score_documents(matches_by_word)
        return _Scored(matches_by_word, exact_names, self._apply_filters(scores, query, include))

    def _search(self, query: Query, limit: int, include: Collection[str]) -> list[Hit]:
        # 1. Score every document.
        matches_by_word, exact_names, scores = self._score(query, include)
        terms = set(map(term_of, query.words)) - {None}
        uses_feedback = self._reader.has_vectors and len(terms) >= feedback.MIN_QUERY_TERMS

        # 2. Take the best. Feedback always gets the same hits, so `limit` can't change the order.
        count = max(limit, feedback.REORDERED_HITS) if uses_feedback else limit
        ranked = self._best_with_phrases(scores, exact_names, count, query.phrases)

        # 3. Add the bonuses, and rank again. An exact name earns more than any other hit can.
        feedback_bonuses = self._feedback_bonuses(ranked, scores) if uses_feedback else {}
        name_bonus = max(scores.values(), default=0) * (1 + feedback.WEIGHT) + 1
        bonuses, totals = {}, {}
        for number in ranked:
            bonuses[number] = [
                Reason("feedback", feedback_bonuses.get(number, 0)),
                Reason("name", name_bonus if number in exact_names else 0),
            ]
            bonus = sum(reason.score for reason in bonuses[number])
            totals[number] = round(scores[number] + bonus, _SCORE_DECIMALS)
        ranked = sorted(ranked, key=lambda number: (-totals[number], number))[:limit]

        hits = []
        for number, document in zip(ranked, self._reader.documents(ranked), strict=True):
            explanation = _explain(number, matches_by_word, bonuses[number])
            hits.append(Hit(document.id, totals[number], document, explanation))
        return hits

    def _apply_filters(
        self, scores: dict[int, float], query: Query, include: Collection[str]
    ) -> dict[int, float]:
        """Return the scores of the documents that pass the query's filters and are not hidden.

        A query of only filters matches every document that passes them, with a score of 0.
        """
        reader = self._reader
        passing = [
            {number for facet in group for number in reader.postings(layout.facet_key(facet))}
            for group in query.filters
        ]
        numbers = set(passing[0] if query.is_blank and passing else scores).intersection(*passing)
        for facet, hidden in reader.hidden.items():
            if facet not in include and facet not in query.facets:
                numbers.difference_update(hidden)
        return {number: scores.get(number, 0.0) for number in numbers}

    def _best_with_phrases(
        self, scores: dict[int, float], exact_names: Collection[int], count: int, phrases: list[str]
    ) -> list[int]:
        """Return the numbers of the `count` best documents that contain every phrase.

        The index doesn't record where a word is. So it only finds the documents that have all the
        words, and then the text of the best of those is fetched and searched.
        """
        if not phrases:
            return _best(scores, exact_names, count)
        for word in Query.parse(" ".join(phrases)).words:
            if term := term_of(word):
                scores = {n: scores[n] for n in self._reader.postings(term).keys() & scores.keys()}
        candidates = _best(scores, exact_names, max(count, _MAX_DOCUMENTS_READ_FOR_PHRASES))
        accepted: list[int] = []
        while candidates and len(accepted) < count:
            batch, candidates = candidates[:count], candidates[count:]
            for number, document in zip(batch, self._reader.documents(batch), strict=True):
                if _has_phrases(document, phrases):
                    accepted.append(number)
        return accepted[:count]

    def _feedback_bonuses(self, ranked: list[int], scores: dict[int, float]) -> dict[int, float]:
        numbers = ranked[: feedback.REORDERED_HITS]
        bonuses = feedback.bonuses([scores[n] for n in numbers], self._reader.vectors(numbers))
        return dict(zip(numbers, bonuses, strict=True))


def _keys_of(query: Query) -> list[str]:
    """Return the keys that a search for `query` is sure to look up."""
    keys = [term for word in query.words if (term := term_of(word))]
    if query.unfinished_word:
        keys.append(layout.start_key(query.unfinished_word))
    return [
        *keys,
        *query.pairs,
        layout.exact_name_key(query.name),
        *map(layout.facet_key, query.facets),
    ]


def _best(scores: dict[int, float], exact_names: Collection[int], count: int) -> list[int]:
    """Return the numbers of the `count` best documents. Those in `exact_names` come first."""
    order = [(n not in exact_names, -round(s, _SCORE_DECIMALS), n) for n, s in scores.items()]
    return [number for *_, number in heapq.nsmallest(count, order)]


def _explain(
    number: int, matches_by_word: list[list[TermMatch]], bonuses: list[Reason]
) -> list[Reason]:
    """Return the parts of one document's score that are not 0, with the largest first."""
    reasons = []
    for matches in matches_by_word:
        alternatives = [
            Reason(m.how, m.weight * m.postings[number], m.word, m.term, len(m.postings))
            for m in matches
            if number in m.postings
        ]
        if alternatives:
            reasons.append(max(alternatives, key=lambda reason: reason.score))
    rounded = [
        replace(reason, score=round(reason.score, _SCORE_DECIMALS))
        for reason in reasons + bonuses
        if reason.score
    ]
    return sorted(rounded, key=lambda reason: -reason.score)


def _has_phrases(document: Document, phrases: list[str]) -> bool:
    """Return whether `document` has every phrase, ignoring case, accents and punctuation."""
    texts = [f" {normalize_name(text)} " for _, text in document.texts]
    for phrase in phrases:
        # A phrase must start and end between words, unless its script is written without spaces.
        before = "" if is_unspaced(phrase[0]) else " "
        after = "" if is_unspaced(phrase[-1]) else " "
        if not any(before + phrase + after in text for text in texts):
            return False
    return True
