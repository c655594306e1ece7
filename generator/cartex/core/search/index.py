"""Answer a query from an index."""

import heapq
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import plain
from cartex.core.search import layout
from cartex.core.search.analysis import chunks, is_unspaced, name_key, term_of
from cartex.core.search.documents import Document
from cartex.core.search.indexing import idf, write_index
from cartex.core.search.query import Query, within_one_edit
from cartex.core.search.reader import FetchAll, IndexReader, Postings, index_errors
from cartex.core.search.snippets import Snippet, snippet_of

_PREFIX_WEIGHT, _TYPO_WEIGHT, _BESIDE_EXACT = 0.8, 0.6, 0.4
_MOST_VARIANTS, _SHORTEST_TYPO, _MOST_TYPOS = 8, 4, 4
_MOST_PHRASE_READS = 500
# Feedback: a query of so many terms has its first hits reordered by likeness to the very first.
_FEEDBACK_FROM, _FEEDBACK_DEPTH, _FEEDBACK_LEADERS, _FEEDBACK_WEIGHT = 5, 30, 5, 2.0


@dataclass(frozen=True, slots=True)
class Reason:
    """One part of a hit's score. The parts add up to it."""

    how: str
    """word, prefix, typo, feedback or name."""
    score: float
    word: str = ""
    term: str = ""
    documents: int = 0
    """How many hold the term: the fewer, the more it counts."""


@dataclass(frozen=True, slots=True)
class Hit:
    id: Any
    score: float
    document: Document = field(repr=False)
    explanation: list[Reason] = field(repr=False)

    @property
    def excerpt(self) -> Snippet:
        return snippet_of(
            self.document, {reason.term for reason in self.explanation if reason.term}
        )

    @property
    def snippet(self) -> str:
        """With the matched words in `**`."""
        return str(self.excerpt)

    def to_json(self) -> JsonObject:
        document, excerpt = self.document, self.excerpt
        return {
            **dict.fromkeys(("kind", "publisher", "version")),
            "id": self.id,
            **document.about,
            "name": document.title,
            "score": self.score,
            "snippet": str(excerpt),
            "pieces": excerpt.pieces,
            "file": excerpt.file,
            "explanation": plain(self.explanation),
        }


@dataclass(frozen=True, slots=True)
class _Reading:
    """One way to take a query's word. A document scores by the best that it holds."""

    how: str
    word: str
    term: str
    weight: float
    postings: Postings


class SearchIndex:
    def __init__(self, top: str, fetch: FetchAll) -> None:
        self._reader = IndexReader(top, fetch)

    @classmethod
    def from_documents(cls, documents: Iterable[Mapping[str, Any] | Document]) -> "SearchIndex":
        """Mappings with `id`, `title` and `text`; and perhaps `description`, `tags`, `kind` and `publisher`."""
        files: dict[str, bytes] = {}
        top = write_index(
            [d if isinstance(d, Document) else Document.of(d) for d in documents], files.__setitem__
        )
        return cls(top, lambda names: map(files.__getitem__, names))

    def __len__(self) -> int:
        return self._reader.count

    def search(self, query: str, limit: int = 10, *, include: Collection[str] = ()) -> list[Hit]:
        """The best hits first. `include` names hidden facets to show, such as `status:withdrawn`."""
        with index_errors():
            return self._search(Query.parse(query), max(0, limit), include)

    def _search(self, query: Query, limit: int, include: Collection[str]) -> list[Hit]:
        reader, name = self._reader, layout.EXACT_NAME + query.name[:200]
        facets = [facet for group in query.filters.values() for facet in group]
        keys = [term for word in query.words if (term := term_of(word))]
        keys += [layout.BY_START + query.typing[:3]] if query.typing else []
        reader.prefetch([*keys, name, *(layout.FACET + facet for facet in facets)])

        groups = self._readings(query)
        scores = _scores(groups)
        named = reader.postings(name)
        allowed = [
            {n for facet in group for n in reader.postings(layout.FACET + facet)}
            for group in query.filters.values()
        ]
        scores = dict.fromkeys(allowed[0] if query.is_blank and allowed else named, 0.0) | scores
        for facet, numbers in reader.hidden.items():
            for number in numbers if facet not in (*include, *facets) else ():
                scores.pop(number, None)
        for members in allowed:
            scores = {number: scores[number] for number in members & scores.keys()}

        ranked = self._ranked(
            scores,
            query,
            max(limit, _FEEDBACK_DEPTH) if len(groups) >= _FEEDBACK_FROM else limit,
            named,
        )
        extras = (
            self._feedback(ranked[:_FEEDBACK_DEPTH], scores)
            if len(groups) >= _FEEDBACK_FROM
            else {}
        )
        ceiling = max(scores.values(), default=0) * (1 + _FEEDBACK_WEIGHT) + 1
        bonuses = {
            number: [
                Reason("feedback", extras.get(number, 0)),
                Reason("name", ceiling * (number in named)),
            ]
            for number in ranked
        }
        totals = {
            number: round(scores[number] + sum(r.score for r in bonuses[number]), 6)
            for number in ranked
        }
        ranked = sorted(ranked, key=lambda number: (-totals[number], number))[:limit]
        return [
            Hit(document.id, totals[number], document, _explain(number, groups, bonuses[number]))
            for number, document in zip(ranked, reader.documents(ranked), strict=True)
        ]

    def _readings(self, query: Query) -> list[list[_Reading]]:
        """For each distinct term of the query, the ways to take it."""
        reader = self._reader
        said: dict[str, tuple[str, float]] = {}
        for word, times in query.words.items():
            # A stop word may be the start of another word, but only a short query is typed so.
            if term := term_of(word) or (
                word if word == query.typing and len(query.words) == 1 else None
            ):
                earlier, count = said.get(term, (word, 0))
                said[term] = (word if word == query.typing else earlier, count + times)
        quoted = {chunk for phrase in query.phrases for chunk in chunks(phrase)}
        options: dict[str, dict[str, tuple[str, float]]] = {}
        typos_left = _MOST_TYPOS
        for term, (word, _) in said.items():
            is_known = bool(reader.postings(term))
            found = options[term] = {term: ("word", 1.0)} if is_known else {}
            if word == query.typing and len(word) > 1:
                _offer(
                    found,
                    reader.words_from(word),
                    "prefix",
                    _BESIDE_EXACT if is_known else _PREFIX_WEIGHT,
                )
            if not found and typos_left and word not in quoted:
                typos_left -= 1
                _offer(found, self._near(word), "typo", _TYPO_WEIGHT)
        reader.prefetch(term for found in options.values() for term in found)

        groups = []
        for own, (word, times) in said.items():
            postings = {term: reader.postings(term) for term in options[own]}
            # A rare completion must not outweigh the word itself, so all share the commonest's rarity.
            rarity = idf(reader.count, max(map(len, postings.values()), default=0))
            groups.append(
                [
                    _Reading(how, word, term, times * share * rarity, postings[term])
                    for term, (how, share) in options[own].items()
                ]
            )
        return groups

    def _near(self, word: str) -> list[str]:
        """One edit leaves a word's last letter or its first three alone, or else swaps its last two."""
        if len(word) < _SHORTEST_TYPO or not word.isalpha() or is_unspaced(word):
            return []
        keys = [layout.BY_START + word[:3], layout.end_key(word[:-1], len(word))]
        keys += [layout.end_key(word, len(word) + change) for change in (-1, 0, 1)]
        self._reader.prefetch(keys)
        return [
            other
            for key in keys
            for other in self._reader.words(key)
            if within_one_edit(word, other)
        ]

    def _ranked(
        self, scores: dict[int, float], query: Query, most: int, named: Postings
    ) -> list[int]:
        def best(count: int) -> list[int]:
            rest = heapq.nsmallest(
                count, [(-round(score, 6), number) for number, score in scores.items()]
            )
            first = sorted(
                named.keys() & scores.keys(), key=lambda number: (-scores[number], number)
            )
            return list(dict.fromkeys([*first, *(number for _, number in rest)]))[:count]

        if not query.phrases:
            return best(most)
        # The index has no positions. It narrows the field, and the text itself settles a phrase.
        for word in Query.parse(" ".join(query.phrases)).words:
            if term := term_of(word):
                scores = {n: scores[n] for n in self._reader.postings(term).keys() & scores.keys()}
        candidates = best(max(most, _MOST_PHRASE_READS))
        found: list[int] = []
        while candidates and len(found) < most:
            batch, candidates = candidates[:most], candidates[most:]
            documents = zip(batch, self._reader.documents(batch), strict=True)
            found += [
                number for number, document in documents if _has_phrases(document, query.phrases)
            ]
        return found[:most]

    def _feedback(self, ranked: list[int], scores: dict[int, float]) -> dict[int, float]:
        """It only reorders: every document here already matches a word of the query."""
        vectors = [_unit(vector) for vector in self._reader.vectors(ranked)]
        best = max((scores[number] for number in ranked), default=0)
        leaders = [
            (vector, scores[number] ** 2)
            for vector, number in zip(vectors[:_FEEDBACK_LEADERS], ranked, strict=False)
        ]
        total = sum(weight for _, weight in leaders) or 1
        centre: dict[str, float] = {}
        for vector, weight in leaders:
            for term, value in vector.items():
                centre[term] = centre.get(term, 0) + value * weight / total
        return {
            number: _FEEDBACK_WEIGHT
            * best
            * math.fsum(value * centre.get(term, 0) for term, value in vector.items())
            for number, vector in zip(ranked, vectors, strict=True)
        }


def _offer(found: dict[str, tuple[str, float]], words: list[str], how: str, share: float) -> None:
    for word in words:
        if len(found) < _MOST_VARIANTS and (term := term_of(word)):
            found.setdefault(term, (how, share))


def _scores(groups: list[list[_Reading]]) -> dict[int, float]:
    scores: dict[int, float] = {}
    for group in groups:
        best: dict[int, float] = {}
        for reading in group:
            weight = reading.weight
            scaled = {number: weight * share for number, share in reading.postings.items()}
            best |= (
                {n: score for n, score in scaled.items() if score > best.get(n, 0)}
                if best
                else scaled
            )
        scores |= {n: score + scores.get(n, 0) for n, score in best.items()} if scores else best
    return scores


def _explain(number: int, groups: list[list[_Reading]], bonuses: list[Reason]) -> list[Reason]:
    reasons = []
    for group in groups:
        held = [
            Reason(r.how, r.weight * r.postings[number], r.word, r.term, len(r.postings))
            for r in group
            if number in r.postings
        ]
        reasons += sorted(held, key=lambda reason: -reason.score)[:1]
    parts = [
        Reason(r.how, round(r.score, 6), r.word, r.term, r.documents)
        for r in reasons + bonuses
        if r.score
    ]
    return sorted(parts, key=lambda reason: -reason.score)


def _unit(vector: dict[str, int]) -> dict[str, float]:
    length = math.sqrt(sum(value * value for value in vector.values())) or 1
    return {term: value / length for term, value in vector.items()}


def _has_phrases(document: Document, phrases: list[str]) -> bool:
    texts = [f" {name_key(text)} " for _, text in document.texts]
    padded = (" " * (not is_unspaced(p[0])) + p + " " * (not is_unspaced(p[-1])) for p in phrases)
    return all(any(phrase in text for text in texts) for phrase in padded)
