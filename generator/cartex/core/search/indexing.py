"""Write an index: BM25F, with each term's weight in each document worked out beforehand.

A segment depends only on its own documents and on the fields' average lengths, so each can be
written apart, and kept for as long as those stay the same.
"""

import math
import struct
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from operator import iadd, mul
from typing import NamedTuple, TypeVar

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search import layout
from cartex.core.search.analysis import is_unspaced, name_key, tally
from cartex.core.search.documents import Document

SATURATION = 2.0
"""BM25's k1."""
FIELDS = {"name": (3.0, 0.6), "tags": (2.0, 0.5), "description": (2.0, 0.6), "body": (1.0, 0.75)}
"""(weight, BM25's b)."""
LARGEST_SEGMENT = 32_768  # A gap must stay below the surrogates.
_VECTOR_SIZE = 40
_POSTING = struct.Struct("HH")
"""A document's number, and the term's impact in it."""

T = TypeVar("T")
Store = Callable[[str, bytes], None]
"""Keeps a file under its name."""


class Analysed(NamedTuple):
    """Nearly all of a document's terms are in its body alone, so those have a form of their own."""

    document: Document
    lengths: tuple[int, ...]
    """Of each field, in terms."""
    prominent: dict[str, tuple[int, int, int, int]]
    """The terms of its name, tags or description, each with its count in every field."""
    terms: str
    """The others, with spaces between."""
    counts: bytes
    """How often each of those appears. Past 255, more would hardly add to its weight."""
    words: str
    """Each once, with spaces between."""


def analyse(document: Document) -> Analysed:
    texts = (document.title, " ".join(document.tags), document.description)
    fields, words = [], dict[str, None]()
    for text in (*texts, "\n".join(text for _, text in document.body)):
        terms, found = tally(text)
        fields.append(terms)
        words |= found
    lengths = tuple(sum(terms.values()) for terms in fields)
    name, tags, description, body = fields
    prominent = {
        term: (name.get(term, 0), tags.get(term, 0), description.get(term, 0), body.pop(term, 0))
        for term in name | tags | description
    }
    counts = body.values()
    capped = bytes(counts if max(counts, default=0) < 256 else map(min, counts, repeat(255)))
    return Analysed(document, lengths, prominent, " ".join(body), capped, " ".join(words))


def write_index(documents: Sequence[Document], store: Store) -> str:
    """Write every file, and give back the top one's name."""
    analysed = [analyse(document) for document in documents]
    averages = average_lengths(item.lengths for item in analysed)
    segments = {
        number * LARGEST_SEGMENT: write_segment(members.__iter__, averages, store)
        for number, members in enumerate(in_segments(analysed))
    }
    hidden = {
        facet: [number for number, document in enumerate(documents) if facet in document.facets]
        for facet in layout.ALWAYS_HIDDEN
    }
    return write_top(segments, len(documents), hidden, store)


def in_segments(members: list[T]) -> list[list[T]]:
    return [members[i : i + LARGEST_SEGMENT] for i in range(0, len(members), LARGEST_SEGMENT)]


def write_top(
    segments: dict[int, JsonObject], count: int, hidden: dict[str, list[int]], store: Store
) -> str:
    """`segments` go by the number of their first document."""
    listed = [{"first": first, **segment} for first, segment in segments.items()]
    top = {"schemaVersion": layout.VERSION, "count": count, "segments": listed, "hidden": hidden}
    return _put(top, store)


def idf(documents: int, holding: int) -> float:
    return math.log(1 + (documents - holding + 0.5) / (holding + 0.5))


def average_lengths(lengths: Iterable[Sequence[int]]) -> list[float]:
    """Of each field, over the documents that have it at all."""
    columns = [[length for length in column if length] for column in zip(*lengths, strict=True)]
    return [
        sum(column) / len(column) if column else 1.0 for column in columns or [[]] * len(FIELDS)
    ]


def write_segment(
    documents: Callable[[], Iterable[Analysed]], averages: list[float], store: Store
) -> JsonObject:
    """The documents are read twice, one at a time, so that they needn't all be in memory.

    A large index has millions of postings, which is why `map` handles them and no loop of ours.
    """
    postings: dict[str, bytearray] = defaultdict(bytearray)
    unweighted: dict[str, list[int]] = defaultdict(list)
    vocabulary: Counter[str] = Counter()
    count = 0
    for count, item in enumerate(documents(), 1):
        prominent, by_count = _shares(item, averages)
        for term, share in prominent.items():
            postings[term] += _POSTING.pack(count - 1, layout.pack_impact(share))
        packed = {n: _POSTING.pack(count - 1, layout.pack_impact(x)) for n, x in by_count.items()}
        lists = map(postings.__getitem__, item.terms.split())
        _exhaust(map(iadd, lists, map(packed.__getitem__, item.counts)))
        for key in _plain_keys(item.document):
            unweighted[key].append(count - 1)
        vocabulary.update(item.words.split())

    entries = {key: [layout.pack_numbers(found), ""] for key, found in unweighted.items()}
    rarity = {}
    while postings:
        term, found = postings.popitem()
        both = memoryview(found).cast("H").tolist()
        entries[term] = [layout.pack_numbers(both[::2]), bytes(both[1::2]).decode()]
        rarity[term] = 10 * idf(count, len(both) // 2) if len(both) > 2 else 0.0
    names = [
        _put(_stored(item.document, _vector(item, averages, rarity)), store) for item in documents()
    ]
    entries |= _vocabulary(vocabulary)
    size = layout.DIRECTORY_SIZE
    return {
        "terms": [[next(iter(shard)), _put(shard, store)] for shard in _shards(entries)],
        "directories": [_put(names[i : i + size], store) for i in range(0, len(names), size)],
    }


def _put(value: object, store: Store) -> str:
    data = jsontext.compact(value)
    store(name := layout.file_name(data), data)
    return name


def _exhaust(calls: Iterator[object]) -> None:
    deque(calls, maxlen=0)


def _shares(item: Analysed, averages: list[float]) -> tuple[dict[str, float], dict[int, float]]:
    """Of a term's full weight, between 0 and 1: by prominent term, and for the others by count."""
    scales = [
        weight / (1 - b + b * length / average)
        for length, average, (weight, b) in zip(
            item.lengths, averages, FIELDS.values(), strict=True
        )
    ]
    prominent = {
        term: _saturated(sum(map(mul, scales, counts))) for term, counts in item.prominent.items()
    }
    return prominent, {times: _saturated(scales[-1] * times) for times in set(item.counts)}


def _saturated(total: float) -> float:
    return total / (SATURATION + total)


def _plain_keys(document: Document) -> set[str]:
    """Those that a document has or lacks, with no weight."""
    exact = {name_key(document.title), name_key(document.about.get("id", ""))} - {""}
    return {
        *(layout.FACET + facet for facet in document.facets),
        *(layout.EXACT_NAME + name[:200] for name in exact),
    }


def _vector(item: Analysed, averages: list[float], rarity: dict[str, float]) -> dict[str, int]:
    prominent, by_count = _shares(item, averages)
    terms = [*prominent, *item.terms.split()]
    shares = chain(prominent.values(), map(by_count.__getitem__, item.counts))
    weights = list(map(mul, shares, map(rarity.__getitem__, terms)))
    best = sorted(range(len(terms)), key=weights.__getitem__, reverse=True)[:_VECTOR_SIZE]
    return {terms[i]: weight for i in best if (weight := round(weights[i]))}


def _stored(document: Document, vector: dict[str, int]) -> JsonObject:
    fields = [document.title, document.description, document.tags, document.body, document.about]
    return {"id": document.id, "fields": fields, "vector": vector}


def _vocabulary(holding: Counter[str]) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = defaultdict(list)
    for word in sorted(sorted(holding), key=holding.__getitem__, reverse=True):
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
