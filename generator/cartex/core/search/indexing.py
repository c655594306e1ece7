"""Build the files of a search index, and pass each to a function that the caller gives.

`layout` describes the files. Ranking is BM25F, which weighs a term by how often it appears in each
field of a document, relative to that field's average length. That weight, the term's impact, is
computed here, so that a query only has to multiply it by the term's rarity.

An index is split into segments, each of which covers some of the documents. A segment depends only
on its own documents and on the average lengths. So segments can be written separately, and one can
be reused for as long as those stay the same.
"""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search import feedback, layout, weights
from cartex.core.search.analysis import (
    STOP_WORDS,
    count_terms,
    is_unspaced,
    normalize_name,
    term_pairs,
)
from cartex.core.search.documents import Document
from cartex.core.search.facets import FILTERS


class _Field(NamedTuple):
    weight: float
    length_penalty: float
    """BM25's b: how much less a term counts in a field that is longer than average."""


_FIELDS = {
    "title": _Field(4.0, 0.6),
    "tags": _Field(3.0, 0.5),
    "description": _Field(3.0, 0.75),
    "body": _Field(1.0, 0.9),
}
"""The fields of a document. Every list of lengths or counts in this module is in this order."""
_SATURATION = 3.0
"""BM25's k1: the larger it is, the more each repetition of a term adds."""
MAX_SEGMENT_SIZE = 32_768
"""The most documents in a segment.

The difference between two documents' numbers is stored as one character, so it must stay below the
surrogates, which are not valid text.
"""
_VECTOR_SIZE = 40
_POSTING = struct.Struct("HH")
"""A document's number, and a term's packed impact in it. A segment has millions of these."""

T = TypeVar("T")
StoreFile = Callable[[str, bytes], None]
"""A function that stores one file of an index, given its name and its content."""


class AnalysedDocument(NamedTuple):
    """A document with its terms counted.

    Nearly all of a document's terms appear only in its body, so those are kept in a compact form.
    """

    document: Document
    lengths: tuple[int, ...]
    """The number of terms in each field."""
    metadata_terms: dict[str, tuple[int, int, int, int]]
    """The terms of its title, tags and description, each with its count in all four fields.

    The pairs of neighbouring terms in the title and the description are among them.
    """
    body_terms: str
    """All other terms, separated by spaces."""
    body_counts: bytes
    """How often each of `body_terms` appears, up to 255. More would hardly add to its impact."""
    words: str
    """Its distinct words before stemming, separated by spaces."""


class _Impacts(NamedTuple):
    """The impacts of one document's terms, each between 0 and 1."""

    by_metadata_term: dict[str, float]
    by_body_count: dict[int, float]
    """The impact of a term that is only in the body depends only on how often it appears."""


def analyse(document: Document) -> AnalysedDocument:
    """Count the terms in each field of `document`."""
    body_text = "\n".join(text for _, text in document.body)
    texts = (document.title, " ".join(document.tags), document.description, body_text)
    fields = [count_terms(text) for text in texts]
    lengths = tuple(sum(field.terms.values()) for field in fields)
    words: dict[str, None] = {}
    for field in fields:
        words |= field.words
    title, tags, description, body = (field.terms for field in fields)
    title |= Counter(term_pairs(document.title))
    description |= Counter(term_pairs(document.description))
    metadata_terms = {
        term: (title.get(term, 0), tags.get(term, 0), description.get(term, 0), body.pop(term, 0))
        for term in title | tags | description
    }
    body_counts = bytes([count if count < 255 else 255 for count in body.values()])
    return AnalysedDocument(
        document, lengths, metadata_terms, " ".join(body), body_counts, " ".join(words)
    )


def write_index(documents: Sequence[Document], store: StoreFile) -> str:
    """Store every file of an index of `documents`, and return the name of the top file."""
    analysed = [analyse(document) for document in documents]
    averages = average_lengths(item.lengths for item in analysed)
    with_vectors = feedback.suits(documents)
    segments = {
        number * MAX_SEGMENT_SIZE: write_segment(members.__iter__, averages, store, with_vectors)
        for number, members in enumerate(in_segments(analysed))
    }
    hidden = {
        facet: [number for number, document in enumerate(documents) if facet in document.facets]
        for facet in layout.ALWAYS_HIDDEN
    }
    return write_top(segments, len(documents), hidden, store, with_vectors)


def in_segments(members: list[T]) -> list[list[T]]:
    """Split `members`, in order, into lists that each fit in one segment."""
    return [members[i : i + MAX_SEGMENT_SIZE] for i in range(0, len(members), MAX_SEGMENT_SIZE)]


def write_top(
    segments: dict[int, JsonObject],
    count: int,
    hidden: dict[str, list[int]],
    store: StoreFile,
    with_vectors: bool = False,
) -> str:
    """Store the top file of an index of `count` documents, and return its name.

    `segments` has each result of `write_segment`, by the number of its first document. `hidden`
    has, by facet, the numbers of the documents that a plain query leaves out.
    """
    listed = [{"first": first, **segment} for first, segment in segments.items()]
    top = {
        "schemaVersion": layout.VERSION,
        "count": count,
        "segments": listed,
        "hidden": hidden,
        "feedback": with_vectors,
        "filters": FILTERS,
        "stopWords": " ".join(sorted(STOP_WORDS)),
        "weights": weights.published(count),
    }
    return _store_json(top, store)


def average_lengths(lengths: Iterable[Sequence[int]]) -> list[float]:
    """Return each field's average length over the documents that have it, or 1 if none has it."""
    averages = []
    for column in zip(*lengths, strict=True):
        nonzero = [length for length in column if length]
        averages.append(sum(nonzero) / len(nonzero) if nonzero else 1.0)
    return averages or [1.0] * len(_FIELDS)


def write_segment(
    documents: Callable[[], Iterable[AnalysedDocument]],
    averages: list[float],
    store: StoreFile,
    with_vectors: bool = False,
) -> JsonObject:
    """Store the files of one segment, and return the segment's entry for the top file.

    `documents` is called twice, and is read one at a time, so they needn't all be in memory.
    `with_vectors` adds what `feedback` needs.
    """
    # 1. Collect the documents that have each key.
    postings: dict[str, bytearray] = defaultdict(bytearray)
    unweighted: dict[str, list[int]] = defaultdict(list)
    documents_with_word: Counter[str] = Counter()
    count = 0
    for item in documents():
        _add_postings(postings, count, item, averages)
        for key in _unweighted_keys(item.document):
            unweighted[key].append(count)
        documents_with_word.update(item.words.split())
        count += 1

    # 2. Pack each key's entry, and free its postings on the way.
    entries = {key: [layout.pack_numbers(numbers), ""] for key, numbers in unweighted.items()}
    rarity = {}
    while postings:
        term, packed = postings.popitem()
        values = memoryview(packed).cast("H").tolist()
        numbers, impacts = values[::2], values[1::2]
        entries[term] = [layout.pack_numbers(numbers), bytes(impacts).decode()]
        # A term that only one document has can't show that two documents are alike. The factor of
        # 10 keeps some precision when a vector's weights are rounded.
        if with_vectors:
            rarity[term] = 10 * weights.rarity(count, len(numbers)) if len(numbers) > 1 else 0.0
    entries |= _word_lists(documents_with_word)

    # 3. Store the documents, then the term shards and the directories.
    names = [_store_json(_document_file(item, averages, rarity), store) for item in documents()]
    size = layout.DIRECTORY_SIZE
    directories = [names[i : i + size] for i in range(0, len(names), size)]
    return {
        "terms": [[next(iter(shard)), _store_json(shard, store)] for shard in _shards(entries)],
        "directories": [_store_json(directory, store) for directory in directories],
    }


def _store_json(value: object, store: StoreFile) -> str:
    """Store `value` as a JSON file that is named by its digest, and return that name."""
    data = jsontext.compact(value)
    name = layout.file_name(data)
    store(name, data)
    return name


def _add_postings(
    postings: dict[str, bytearray], number: int, item: AnalysedDocument, averages: list[float]
) -> None:
    """Append the document `number` to the postings of each of its terms."""
    impacts = _impacts(item, averages)
    for term, impact in impacts.by_metadata_term.items():
        postings[term] += _POSTING.pack(number, layout.pack_impact(impact))
    posting_by_count = {
        count: _POSTING.pack(number, layout.pack_impact(impact))
        for count, impact in impacts.by_body_count.items()
    }
    for term, count in zip(item.body_terms.split(), item.body_counts, strict=True):
        postings[term] += posting_by_count[count]


def _impacts(item: AnalysedDocument, averages: list[float]) -> _Impacts:
    """Return the BM25F weight of each of a document's terms, before the term's rarity is applied."""
    scales = [
        field.weight / (1 - field.length_penalty + field.length_penalty * length / average)
        for field, length, average in zip(_FIELDS.values(), item.lengths, averages, strict=True)
    ]
    by_metadata_term = {
        term: _saturate(sum([scale * count for scale, count in zip(scales, counts, strict=True)]))
        for term, counts in item.metadata_terms.items()
    }
    by_body_count = {count: _saturate(scales[-1] * count) for count in set(item.body_counts)}
    return _Impacts(by_metadata_term, by_body_count)


def _saturate(frequency: float) -> float:
    return frequency / (_SATURATION + frequency)


def _unweighted_keys(document: Document) -> set[str]:
    """Return the keys of a document's facets and names, which have no impact."""
    names = {normalize_name(document.title), normalize_name(document.about.get("id", ""))} - {""}
    return {*map(layout.facet_key, document.facets), *map(layout.exact_name_key, names)}


def _document_file(
    item: AnalysedDocument, averages: list[float], rarity: dict[str, float]
) -> JsonObject:
    document = item.document
    fields = [document.title, document.description, document.tags, document.body, document.about]
    vector = _vector(item, averages, rarity) if rarity else {}
    return {"id": document.id, "fields": fields, "vector": vector}


def _vector(
    item: AnalysedDocument, averages: list[float], rarity: dict[str, float]
) -> dict[str, int]:
    """Return a document's highest-weighted terms, by which `feedback` compares it with others."""
    impacts = _impacts(item, averages)
    scores = {term: impact * rarity[term] for term, impact in impacts.by_metadata_term.items()}
    for term, count in zip(item.body_terms.split(), item.body_counts, strict=True):
        scores[term] = impacts.by_body_count[count] * rarity[term]
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_VECTOR_SIZE]
    return {term: weight for term in best if (weight := round(scores[term]))}


def _word_lists(documents_with_word: Counter[str]) -> dict[str, list[str]]:
    """Return the entries that list words for completion and typo correction, commonest first."""
    lists: dict[str, list[str]] = defaultdict(list)
    # The inner sort puts equally common words in alphabetical order.
    for word in sorted(sorted(documents_with_word), key=lambda word: -documents_with_word[word]):
        if len(word) > 2 and not is_unspaced(word) and not word.isdigit() and "-" not in word:
            lists[layout.start_key(word)].append(word)
            if word.isalpha():
                lists[layout.end_key(word[-1], len(word))].append(word)
    return {key: [" ".join(words)] for key, words in lists.items()}


def _shards(entries: dict[str, list[str]]) -> Iterator[dict[str, list[str]]]:
    """Yield the entries in the order of their keys, in groups of about equal size.

    A query downloads the list of all shards, and a few of the shards. That costs least when a
    shard's size grows as the square root of the total size.
    """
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
