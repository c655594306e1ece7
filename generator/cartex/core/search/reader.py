"""Read an index's files as they are needed, a batch at a time, and check each against its name."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.core.search import layout
from cartex.core.search.documents import Document

FetchAll = Callable[[list[str]], Iterable[bytes]]
"""The content of the files with these names, in order. They may be fetched in parallel."""

Postings = dict[int, float]

_WRONG_SHAPE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, StopIteration)


@contextmanager
def index_errors() -> Iterator[None]:
    """An index is signed, but by a stranger, who may have put anything in it."""
    try:
        yield
    except _WRONG_SHAPE as problem:
        message = (
            f"The search index is not in the form {layout.VERSION} ({type(problem).__name__})."
        )
        raise Refused(error("index-invalid", message)) from problem


class IndexReader:
    def __init__(self, top: str, fetch: FetchAll) -> None:
        self._fetch = fetch
        self._files: dict[str, Any] = {}
        self._postings: dict[str, Postings] = {}
        with index_errors():
            (content,) = self._load([top])
            if content["schemaVersion"] != layout.VERSION:
                raise ValueError
            self._segments = content["segments"]
            self._first_keys = [[key for key, _ in segment["terms"]] for segment in self._segments]
            self.hidden: dict[str, list[int]] = dict(content["hidden"])
            self.count = int(content["count"])

    def _load(self, names: list[str]) -> list[Any]:
        if missing := [name for name in dict.fromkeys(names) if name not in self._files]:
            if not all(len(name) == 32 and name.isalnum() for name in missing):
                raise ValueError
            for name, data in zip(missing, self._fetch(missing), strict=True):
                if layout.file_name(data) != name:
                    raise Refused(
                        error(
                            "file-changed",
                            "It is not the file that the index names.",
                            layout.file_path(name),
                        )
                    )
                self._files[name] = jsontext.parse(data)
        return [self._files[name] for name in names]

    def _shards(self, key: str, last: str | None = None) -> list[tuple[int, str]]:
        """(a segment's first number, a shard) for each shard that may hold a key from `key` to `last`."""
        found = []
        for segment, keys in zip(self._segments, self._first_keys, strict=True):
            shards = segment["terms"][
                max(0, bisect_right(keys, key) - 1) : bisect_right(keys, last or key)
            ]
            found += [(segment["first"], name) for _, name in shards]
        return found

    def prefetch(self, keys: Iterable[str]) -> None:
        self._load([name for key in keys for _, name in self._shards(key)])

    def _entries(self, key: str) -> list[tuple[int, list[str]]]:
        self.prefetch([key])
        return [
            (first, self._files[name][key])
            for first, name in self._shards(key)
            if key in self._files[name]
        ]

    def postings(self, key: str) -> Postings:
        """Each document that holds `key`, with the share of its weight that it earns there."""
        if key not in self._postings:
            found: Postings = {}
            for first, (numbers, impacts) in self._entries(key):
                shares = (
                    map(layout.IMPACTS.__getitem__, impacts) if impacts else [1.0] * len(numbers)
                )
                found.update(zip(layout.unpack_numbers(numbers, first), shares, strict=True))
            if len(self._postings) > 500:
                self._postings.clear()
            self._postings[key] = found
        return self._postings[key]

    def words(self, key: str) -> list[str]:
        return [word for _, (words,) in self._entries(key) for word in words.split()]

    def words_from(self, start: str) -> list[str]:
        """The words that begin with `start`, commonest first under each of their first three letters."""
        key = layout.BY_START + start[:3]
        shards = self._load([name for _, name in self._shards(key, key + "\U0010ffff")])
        lists = [
            entry[0].split()
            for shard in shards
            for name, entry in shard.items()
            if name.startswith(key)
        ]
        ranked = sorted(
            (rank, -len(words), word)
            for words in lists
            for rank, word in enumerate(words)
            if word.startswith(start)
        )
        return list(dict.fromkeys(word for *_, word in ranked))

    def _stored(self, numbers: list[int]) -> list[Any]:
        places = []
        for number in numbers:
            segment = next(s for s in reversed(self._segments) if s["first"] <= number)
            directory, slot = divmod(number - segment["first"], layout.DIRECTORY_SIZE)
            places.append((segment["directories"][directory], slot))
        directories = self._load([name for name, _ in places])
        return self._load(
            [names[slot] for names, (_, slot) in zip(directories, places, strict=True)]
        )

    def documents(self, numbers: list[int]) -> list[Document]:
        found = []
        for stored in self._stored(numbers):
            title, description, tags, body, about = stored["fields"]
            parts = tuple((str(file), str(text)) for file, text in body)
            found.append(
                Document(
                    stored["id"],
                    str(title),
                    str(description),
                    tuple(map(str, tags)),
                    parts,
                    dict(about),
                )
            )
        return found

    def vectors(self, numbers: list[int]) -> list[dict[str, int]]:
        return [stored["vector"] for stored in self._stored(numbers)]
