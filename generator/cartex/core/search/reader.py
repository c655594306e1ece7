"""Look up keys and documents in the files of a search index, which `layout` describes.

Files come from a function that the caller gives, which may download them. Each is fetched when it
is first needed, is checked against the digest that is its name, and is then kept in memory.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.core.search import layout
from cartex.core.search.documents import Document
from cartex.core.search.facets import FILTERS_ON_DETAILS

FetchAll = Callable[[list[str]], Iterable[bytes]]
"""A function that returns the content of the named files, in order. It may fetch them in parallel."""

Postings = dict[int, float]
"""The documents that have a key, by number, each with the key's impact in it, from 0 to 1."""

_SHAPE_ERRORS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, StopIteration)
_MAX_CACHED_POSTINGS = 2000
_LAST_CHARACTER = "\U0010ffff"


class _Shard(NamedTuple):
    first_document: int
    """The number of the first document in the shard's segment."""
    name: str


@contextmanager
def refusing_malformed_index() -> Iterator[None]:
    """Raise `Refused` in place of the errors that JSON of the wrong shape causes in the block.

    An index is signed, but the signer may have put anything in it.
    """
    try:
        yield
    except _SHAPE_ERRORS as problem:
        message = (
            f"The search index is not in the format {layout.VERSION} ({type(problem).__name__}). "
            "Ask the Exchange's operator to rebuild it."
        )
        raise Refused(error("index-invalid", message)) from problem


class IndexReader:
    """Reads one index, whose top file is named `top`. It fetches that file at once.

    Call its methods inside `refusing_malformed_index`.
    """

    def __init__(self, top: str, fetch: FetchAll) -> None:
        self._fetch = fetch
        self._files: dict[str, Any] = {}
        self._postings: dict[str, Postings] = {}
        with refusing_malformed_index():
            (content,) = self._load([top])
            if content["schemaVersion"] != layout.VERSION:
                raise ValueError
            self._segments = content["segments"]
            self._first_keys = [[key for key, _ in segment["terms"]] for segment in self._segments]
            self.hidden: dict[str, list[int]] = dict(content["hidden"])
            """The numbers of the documents that a plain query leaves out, by facet."""
            self.has_vectors = bool(content.get("feedback"))
            """Whether the documents have the term vectors that `feedback` compares."""
            self.filters = set(content.get("filters", FILTERS_ON_DETAILS))
            """The names of the filters that the index can answer."""
            self.count = int(content["count"])
            """The number of documents, including the hidden ones."""

    def prefetch(self, keys: Iterable[str]) -> None:
        """Fetch in one batch all the files that are needed to look up `keys`."""
        self._load([shard.name for key in keys for shard in self._shards(key, key)])

    def postings(self, key: str) -> Postings:
        """Return the documents that have `key`. The impact of a facet or a name is always 1."""
        if key not in self._postings:
            postings: Postings = {}
            for first_document, (packed_numbers, packed_impacts) in self._entries(key):
                numbers = layout.unpack_numbers(packed_numbers, first_document)
                if packed_impacts:
                    impacts = [layout.IMPACTS[character] for character in packed_impacts]
                else:
                    impacts = [1.0] * len(numbers)
                postings.update(zip(numbers, impacts, strict=True))
            if len(self._postings) > _MAX_CACHED_POSTINGS:
                self._postings.clear()
            self._postings[key] = postings
        return self._postings[key]

    def words(self, key: str) -> list[str]:
        """Return the words that are listed under a `layout.start_key` or a `layout.end_key`."""
        return [word for _, (words,) in self._entries(key) for word in words.split()]

    def words_starting_with(self, prefix: str) -> list[str]:
        """Return the indexed words that start with `prefix`, with the commoner ones first.

        The index has a ranked list for each segment and first three letters. If several lists have
        such words, they are merged by rank, and a longer list wins a tie.
        """
        key_prefix = layout.start_key(prefix)
        shards = self._shards(key_prefix, key_prefix + _LAST_CHARACTER)
        word_lists = [
            entry[0].split()
            for content in self._load([shard.name for shard in shards])
            for key, entry in content.items()
            if key.startswith(key_prefix)
        ]
        ranked = sorted(
            (rank, -len(words), word)
            for words in word_lists
            for rank, word in enumerate(words)
            if word.startswith(prefix)
        )
        return list(dict.fromkeys(word for *_, word in ranked))

    def documents(self, numbers: list[int]) -> list[Document]:
        """Return the documents that have these numbers, in the same order."""
        return [_as_document(content) for content in self._document_files(numbers)]

    def vectors(self, numbers: list[int]) -> list[dict[str, int]]:
        """Return the highest-weighted terms of each of these documents, with their weights."""
        return [content["vector"] for content in self._document_files(numbers)]

    def _load(self, names: list[str]) -> list[Any]:
        """Return the parsed files. Raise `Refused` if one doesn't have the digest in its name."""
        if missing := [name for name in dict.fromkeys(names) if name not in self._files]:
            # A name becomes part of a path or a URL, so check it before it is fetched.
            if not all(len(name) == layout.FILE_NAME_LENGTH and name.isalnum() for name in missing):
                raise ValueError
            for name, data in zip(missing, self._fetch(missing), strict=True):
                if layout.file_name(data) != name:
                    message = (
                        "This is not the file that the search index names. "
                        "It was changed or damaged after the index was built."
                    )
                    raise Refused(error("file-changed", message, layout.file_path(name)))
                self._files[name] = jsontext.parse(data)
        return [self._files[name] for name in names]

    def _shards(self, lowest_key: str, highest_key: str) -> list[_Shard]:
        """Return the term shards, of all segments, that may hold a key in this range."""
        shards = []
        for segment, first_keys in zip(self._segments, self._first_keys, strict=True):
            start = max(0, bisect_right(first_keys, lowest_key) - 1)
            end = bisect_right(first_keys, highest_key)
            shards += [_Shard(segment["first"], name) for _, name in segment["terms"][start:end]]
        return shards

    def _entries(self, key: str) -> Iterator[tuple[int, list[str]]]:
        """Yield, for each segment that has `key`, its first document's number and the key's entry."""
        self.prefetch([key])
        for shard in self._shards(key, key):
            if key in self._files[shard.name]:
                yield shard.first_document, self._files[shard.name][key]

    def _document_files(self, numbers: list[int]) -> list[Any]:
        """Return these documents' parsed files. One batch fetches directories, and one the files."""
        directory_names, positions = [], []
        for number in numbers:
            segment = next(s for s in reversed(self._segments) if s["first"] <= number)
            directory, position = divmod(number - segment["first"], layout.DIRECTORY_SIZE)
            directory_names.append(segment["directories"][directory])
            positions.append(position)
        directories = self._load(directory_names)
        return self._load(
            [names[position] for names, position in zip(directories, positions, strict=True)]
        )


def _as_document(content: Any) -> Document:
    title, description, tags, body, about = content["fields"]
    return Document(
        content["id"],
        str(title),
        str(description),
        tuple(map(str, tags)),
        tuple((str(file), str(text)) for file, text in body),
        dict(about),
    )
