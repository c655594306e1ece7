"""Write an index: BM25F, with each term's weight in each document worked out beforehand."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cartex.core import jsontext
from cartex.core.jsontext import JsonObject
from cartex.core.search import layout
from cartex.core.search.analysis import is_unspaced, name_key, term_of, word_counts
from cartex.core.search.documents import Document

SATURATION = 2.0
"""BM25's k1."""
FIELDS = {"name": (3.0, 0.6), "tags": (2.0, 0.5), "description": (2.0, 0.6), "body": (1.0, 0.75)}
"""(weight, BM25's b)."""
_VECTOR_SIZE = 40
_LARGEST_SEGMENT = 32_768  # A gap must stay below the surrogates.
_TAIL = 256

Store = Callable[[str, bytes], None]
"""Keeps a file under its name."""


@dataclass(frozen=True, slots=True)
class Analysed:
    document: Document
    fields: list[dict[str, int]]
    """For each field, how often each term appears."""
    words: list[str]


def analyse(document: Document) -> Analysed:
    body = "\n".join(text for _, text in document.body)
    fields = []
    words: dict[str, None] = {}
    for text in (document.title, " ".join(document.tags), document.description, body):
        terms: dict[str, int] = {}
        for word, times in word_counts(text).items():
            if term := term_of(word):
                terms[term] = terms.get(term, 0) + times
                words[word] = None
        fields.append(terms)
    return Analysed(document, fields, list(words))


def write_index(documents: Sequence[Document], store: Store) -> str:
    """Write every file, and give back the top one's name.

    The last few documents get a segment of their own. If new ones are added at the end, most
    additions leave all other files as they were, for caches and mirrors to keep.
    """

    def put(value: object) -> str:
        data = jsontext.compact(value)
        store(name := layout.file_name(data), data)
        return name

    settled = len(documents) // _TAIL * _TAIL if len(documents) > 8 * _TAIL else len(documents)
    starts = [*range(0, settled, _LARGEST_SEGMENT), settled, len(documents)]
    segments, averages = [], None
    for first, end in pairwise(starts):
        if analysed := [analyse(document) for document in documents[first:end]]:
            averages = averages or _average_lengths(analysed)
            segments.append({"first": first, **_segment(analysed, averages, put)})
    hidden = {
        facet: [number for number, document in enumerate(documents) if facet in document.facets]
        for facet in layout.ALWAYS_HIDDEN
    }
    return put(
        {
            "schemaVersion": layout.VERSION,
            "count": len(documents),
            "segments": segments,
            "hidden": hidden,
        }
    )


def idf(documents: int, holding: int) -> float:
    return math.log(1 + (documents - holding + 0.5) / (holding + 0.5))


def _average_lengths(analysed: list[Analysed]) -> list[float]:
    """Over the documents that have the field at all."""
    lengths = [
        [sum(terms.values()) for terms in column if terms]
        for column in zip(*(a.fields for a in analysed), strict=True)
    ]
    return [sum(column) / len(column) if column else 1.0 for column in lengths]


def _impacts(analysed: Analysed, averages: list[float]) -> dict[str, float]:
    """For each term, a share of its full weight: between 0 and 1."""
    totals: dict[str, float] = {}
    for terms, average, (weight, b) in zip(analysed.fields, averages, FIELDS.values(), strict=True):
        scale = weight / (1 - b + b * sum(terms.values()) / average)
        for term, times in terms.items():
            totals[term] = totals.get(term, 0) + scale * times
    return {term: total / (SATURATION + total) for term, total in totals.items()}


def _segment(
    analysed: list[Analysed], averages: list[float], put: Callable[[object], str]
) -> JsonObject:
    holding = Counter(
        term for item in analysed for term in {term for terms in item.fields for term in terms}
    )
    rarity = {term: idf(len(analysed), count) for term, count in holding.items() if count > 1}
    numbers: dict[str, list[int]] = defaultdict(list)
    shares: dict[str, list[str]] = defaultdict(list)
    names = []
    for number, item in enumerate(analysed):
        document, impacts = item.document, _impacts(item, averages)
        for term, share in impacts.items():
            numbers[term].append(number)
            shares[term].append(layout.pack_impact(share))
        exact = {name_key(document.title), name_key(document.about.get("id", ""))} - {""}
        for key in {
            *(layout.FACET + facet for facet in document.facets),
            *(layout.EXACT_NAME + name[:200] for name in exact),
        }:
            numbers[key].append(number)
        weights = (
            (round(10 * share * rarity[term]), term)
            for term, share in impacts.items()
            if term in rarity
        )
        vector = {term: weight for weight, term in heapq.nlargest(_VECTOR_SIZE, weights) if weight}
        fields = [
            document.title,
            document.description,
            document.tags,
            document.body,
            document.about,
        ]
        names.append(put({"id": document.id, "fields": fields, "vector": vector}))

    entries = {
        key: [layout.pack_numbers(found), "".join(shares.get(key, ()))]
        for key, found in numbers.items()
    }
    entries |= _vocabulary(Counter(word for item in analysed for word in item.words))
    size = layout.DIRECTORY_SIZE
    return {
        "terms": [[next(iter(shard)), put(shard)] for shard in _shards(entries)],
        "directories": [put(names[first : first + size]) for first in range(0, len(names), size)],
    }


def _vocabulary(holding: Counter[str]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    for word in sorted(holding, key=lambda word: (-holding[word], word)):
        if len(word) > 2 and not is_unspaced(word) and not word.isdigit():
            lists[layout.BY_START + word[:3]].append(word)
            if word.isalpha():
                lists[layout.end_key(word, len(word))].append(word)
    return {key: [" ".join(words)] for key, words in lists.items()}


def _shards(entries: dict[str, list[str]]) -> Iterator[dict[str, list[str]]]:
    """A query reads the list of shards and a few of them, which is least when both grow as a root."""
    sizes = {key: len(key) + 10 + sum(map(len, entry)) for key, entry in entries.items()}
    target = max(4000, 4 * math.isqrt(sum(sizes.values())))
    shard: dict[str, list[str]] = {}
    size = 0
    for key in sorted(entries):
        if shard and size + sizes[key] > target:
            yield shard
            shard, size = {}, 0
        shard[key] = entries[key]
        size += sizes[key]
    if shard:
        yield shard
