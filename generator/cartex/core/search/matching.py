"""Find the terms in a search index that each word of a query may mean, and score documents by them.

A word matches its own term. An unfinished word also matches the words that it starts, and a word
that matches nothing is taken as a typo. The index is read only through the given `IndexReader`.
"""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from cartex.core.search import layout, weights
from cartex.core.search.analysis import is_unspaced, term_of
from cartex.core.search.query import Query
from cartex.core.search.reader import IndexReader, Postings

_MAX_TERMS_PER_WORD = 8
_MAX_TYPOS_PER_QUERY = 4
_MIN_TYPO_LENGTH = 4


class _MatchKind(NamedTuple):
    how: str
    weight: float


_EXACT = _MatchKind("word", weights.WORD)
_PREFIX = _MatchKind("prefix", weights.PREFIX)
_PREFIX_THAT_IS_ALSO_A_WORD = _MatchKind("prefix", weights.PREFIX_OF_KNOWN_WORD)
_TYPO = _MatchKind("typo", weights.TYPO)
_PAIR = _MatchKind("pair", weights.PAIR)


class _QueryWord(NamedTuple):
    text: str
    weight: float


@dataclass(frozen=True, slots=True)
class TermMatch:
    """One term of the index that a word of the query may mean."""

    how: str
    """How the word matched: "word", "prefix" or "typo", or "pair" for two neighbouring words."""
    word: str
    term: str
    weight: float
    """A document's score for this match is this weight times the term's impact in it."""
    postings: Postings


def match_words(reader: IndexReader, query: Query) -> list[list[TermMatch]]:
    """Return a list of matches, which may be empty, for each distinct term of `query`."""
    words = _words_by_term(reader, query)
    quoted = {word for phrase in query.phrases for word in phrase.split()}
    alternatives: list[dict[str, _MatchKind]] = []
    typos_left = _MAX_TYPOS_PER_QUERY
    for term, word in words.items():
        is_indexed = bool(reader.postings(term))
        terms = {term: _EXACT} if is_indexed else {}
        if word.text == query.unfinished_word and len(word.text) > 1:
            kind = _PREFIX_THAT_IS_ALSO_A_WORD if is_indexed else _PREFIX
            _add_terms(terms, reader.words_starting_with(word.text), kind)
        if not terms and typos_left and _may_be_typo(word.text) and word.text not in quoted:
            typos_left -= 1
            _add_terms(terms, _corrections(reader, word.text), _TYPO)
        alternatives.append(terms)
    reader.prefetch(term for terms in alternatives for term in terms)
    return [
        _weigh(reader, word, terms)
        for word, terms in zip(words.values(), alternatives, strict=True)
    ]


def match_pairs(reader: IndexReader, query: Query) -> list[list[TermMatch]]:
    """Return a list with one match for each distinct pair of neighbouring terms in `query`."""
    return [
        _weigh(reader, _QueryWord(pair, times), {pair: _PAIR})
        for pair, times in Counter(query.pairs).items()
    ]


def full_score(reader: IndexReader, query: Query) -> float:
    """Return the score that a document approaches by having every word of `query` very often.

    A word that no document has counts as if one had it. Such an identifier counts by its parts.
    """
    return sum(
        _saturate(word.weight) * weights.rarity(reader.count, len(reader.postings(term)) or 1)
        for term, word in _words_by_term(reader, query).items()
        if term.isalnum() or reader.postings(term)
    )


def score_documents(matches_by_word: list[list[TermMatch]]) -> dict[int, float]:
    """Return each matching document's score, which is the sum of its best match for each word."""
    scores: dict[int, float] = {}
    for matches in matches_by_word:
        best: dict[int, float] = {}
        for match in matches:
            for number, impact in match.postings.items():
                score = match.weight * impact
                if number not in best or score > best[number]:
                    best[number] = score
        for number, score in best.items():
            scores[number] = scores.get(number, 0) + score
    return scores


def _words_by_term(reader: IndexReader, query: Query) -> dict[str, _QueryWord]:
    """Merge the query's words that have the same term, and add up their weights."""
    weighted = list(query.words.items())
    # Split `parseConfig` only if no document has it, or `PowerPoint` would find every "point".
    for word, parts in query.camel_case_parts.items():
        if parts and not reader.postings(term_of(word) or word):
            weighted += [(part, weights.IDENTIFIER) for part in parts]
    words: dict[str, _QueryWord] = {}
    for word, weight in weighted:
        is_unfinished = word == query.unfinished_word
        term = term_of(word)
        if not term and is_unfinished and len(query.words) == 1:
            term = word  # A stop word that is the whole query is probably the start of a word.
        if term:
            earlier = words.get(term, _QueryWord(word, 0))
            # The unfinished word wins, so that it can still be completed.
            text = word if is_unfinished else earlier.text
            words[term] = _QueryWord(text, earlier.weight + weight)
    return words


def _add_terms(terms: dict[str, _MatchKind], words: list[str], kind: _MatchKind) -> None:
    """Add the terms of `words` that are not in `terms` yet, until it is full."""
    for word in words:
        if len(terms) < _MAX_TERMS_PER_WORD and (term := term_of(word)):
            terms.setdefault(term, kind)


def _weigh(reader: IndexReader, word: _QueryWord, terms: dict[str, _MatchKind]) -> list[TermMatch]:
    postings = {term: reader.postings(term) for term in terms}
    # All the terms get the rarity of the commonest, or a rare completion would outweigh the word.
    rarity = weights.rarity(reader.count, max(map(len, postings.values()), default=0))
    weight = _saturate(word.weight) * rarity
    return [
        TermMatch(kind.how, word.text, term, kind.weight * weight, postings[term])
        for term, kind in terms.items()
    ]


def _saturate(weight: float) -> float:
    """Return 1 for a word that the query has once, and less than 2 however often it is repeated."""
    return 2 * weight / (1 + weight)


def _may_be_typo(word: str) -> bool:
    return len(word) >= _MIN_TYPO_LENGTH and word.isalpha() and not is_unspaced(word)


def _corrections(reader: IndexReader, word: str) -> list[str]:
    """Return the indexed words that are one edit away from `word`.

    One edit either keeps the first three letters, swaps the last two, or keeps the last one. So
    only the lists of words for those three cases have to be searched.
    """
    keys = [layout.start_key(word), layout.end_key(word[-2], len(word))]
    keys += [layout.end_key(word[-1], len(word) + change) for change in (-1, 0, 1)]
    reader.prefetch(keys)
    return [other for key in keys for other in reader.words(key) if _within_one_edit(word, other)]


def _within_one_edit(one: str, other: str) -> bool:
    """Return whether two words differ by at most one letter, or by a swap of two neighbours."""
    if abs(len(one) - len(other)) > 1:
        return False
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    is_changed = one[1:] == other[1:]
    is_added_or_dropped = one[1:] == other or one == other[1:]
    is_swapped = one[:2] == other[:2][::-1] and one[2:] == other[2:]
    return is_changed or is_added_or_dropped or is_swapped
