"""Build and read the manifest of an Exchange: a Merkle tree of the digests of all its files.

An Exchange is a published static site. Its operator signs the digest of the tree's top node, so a
client can check any one file without downloading the whole list. For 100,000 files, that takes four
small nodes.

A file's place in the tree is set by the SHA-256 of its path, one hex digit for each level, so the
tree stays balanced whatever the folders look like. Nodes are named by their digest, so no cache can
mix two builds. This module does no I/O itself: it reads through the caller's `Fetch` function.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from cartex.core.base.digests import bare, digest_of, sha256_hex
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import Limits
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest, Natural
from cartex.core.parsing.paths import collisions, path_flaw
from cartex.core.signing.dsse import Tampered

ROOT_FILE = "exchange.json"
"""The signed root. It holds the manifest's digest, so the manifest can't list it."""
NO_JEKYLL = ".nojekyll"
"""An empty file. Without it, GitHub Pages would leave out `.well-known` when it serves a branch."""
_NODE_FOLDER = "data/manifest/"
_VERSION = "cartex.manifest/1"
_MAX_LEAF_FILES = 64
_DISK_BLOCK_BYTES = 4096  # Added to the size of each file, so that many tiny files count too.
LARGEST_NODE = 1 << 20


class Entry(NamedTuple):
    """The digest and size of one file."""

    digest: str
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Entry":
        """Return the entry for a file with this content."""
        return cls(digest_of(data), len(data))


class Listed(CamelModel):
    """The digest and size of one file in an Exchange's manifest."""

    digest: Digest
    size: Natural


class Node(CamelModel):
    """One node of an Exchange's manifest. A leaf lists files, and any other node its children."""

    schema_version: Literal["cartex.manifest/1"]
    files: dict[str, Listed] = {}
    children: dict[Annotated[str, Field(pattern="^[0-9a-f]$")], Digest] = {}


def node_path(digest: str) -> str:
    """Return the path in an Exchange of the node that has this digest."""
    return f"{_NODE_FOLDER}{bare(digest)}.json"


def _path_hash(path: str) -> str:
    return sha256_hex(path.encode())


class ManifestTree(NamedTuple):
    """A manifest that is ready to be written."""

    top_digest: str
    nodes: dict[str, bytes]
    """The content of every node, by its path in the Exchange."""


def build_tree(files: Mapping[str, Entry]) -> ManifestTree:
    """Return the manifest for these files, which are given by their paths."""
    nodes: dict[str, bytes] = {}

    def store(members: list[tuple[str, str]], depth: int) -> str:
        """Add the subtree for these (path hash, path) pairs to `nodes`, and return its digest."""
        if len(members) <= _MAX_LEAF_FILES:
            content: object = {"files": {path: files[path]._asdict() for _, path in members}}
        else:
            groups: dict[str, list[tuple[str, str]]] = {}
            for member in members:
                groups.setdefault(member[0][depth], []).append(member)
            content = {
                "children": {digit: store(group, depth + 1) for digit, group in groups.items()}
            }
        assert isinstance(content, dict)
        data = jsontext.compact({"schemaVersion": _VERSION, **content})
        nodes[node_path(digest := digest_of(data))] = data
        return digest

    return ManifestTree(store([(_path_hash(path), path) for path in files], 0), nodes)


Fetch = Callable[[str, int], bytes]
"""Takes a path in the Exchange and the most bytes to accept, and returns the file's content.

It raises `FileMissing` if there is no such file.
"""


class Manifest:
    """Reads an Exchange's files, and returns only bytes that match the top node's digest.

    Each node is fetched when it is first needed.
    """

    def __init__(self, top_digest: str, fetch: Fetch) -> None:
        self._top_digest, self._fetch = top_digest, fetch
        self.nodes: dict[str, Node] = {}
        """The nodes that have been read so far, by digest."""

    def node(self, digest: str) -> Node:
        """Return the node with this digest. Raise `Tampered` if the fetched file differs."""
        if digest not in self.nodes:
            path = node_path(digest)
            data = self.read_by_digest(path, digest, LARGEST_NODE)
            self.nodes[digest] = Node.read(jsontext.parse(data), path)
        return self.nodes[digest]

    def read_by_digest(self, path: str, digest: str, max_bytes: int) -> bytes:
        """Fetch a file whose digest is known from signed content, with no lookup in the tree.

        Raise `Tampered` if it doesn't match.
        """
        data = self._fetch(path, max_bytes)
        if digest_of(data) != digest:
            raise changed(path)
        return data

    def find(self, path: str) -> Entry | None:
        """Return the digest and size of a file, or None if the manifest doesn't list it."""
        node = self.node(self._top_digest)
        for digit in _path_hash(path):
            if digit not in node.children:
                break
            node = self.node(node.children[digit])
        listed = node.files.get(path)
        return Entry(listed.digest, listed.size) if listed else None

    def read(self, path: str) -> bytes:
        """Fetch a file. Raise `Tampered` if it isn't listed or doesn't match its digest."""
        entry = self.find(path)
        if entry is None:
            raise uncovered(path)
        return self.read_entry(path, entry)

    def read_entry(self, path: str, entry: Entry) -> bytes:
        """Fetch a file whose entry is known. Raise `Tampered` if it doesn't match.

        Some static hosts drop `NO_JEKYLL`, so if that file is missing it counts as empty.
        """
        try:
            data = self._fetch(path, entry.size)
        except FileMissing:
            if path != NO_JEKYLL:
                raise
            data = b""
        if Entry.of(data) != entry:
            raise changed(path)
        return data

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """Yield the path and entry of every file.

        Raise `Refused` if a path is unsafe, if the nodes are not a tree, or if a file is not on the
        branch where `find` looks for it. Otherwise a listing and a lookup could disagree.
        """
        pending, seen = [("", self._top_digest)], set()
        while pending:
            prefix, digest = pending.pop()
            node = self.node(digest)
            if digest in seen or (node.files and node.children):
                raise Refused(
                    error("manifest-invalid", "The manifest is not a tree.", node_path(digest))
                )
            seen.add(digest)
            pending += [(prefix + digit, child) for digit, child in node.children.items()]
            for path, listed in node.files.items():
                if problem := path_flaw(path):
                    raise Refused(
                        error("path-unsafe", f"The manifest lists a path that {problem}.", path)
                    )
                if not _path_hash(path).startswith(prefix):
                    raise Refused(
                        error("manifest-invalid", "It is listed in the wrong node.", path)
                    )
                yield path, Entry(listed.digest, listed.size)

    def inventory(self, limits: Limits) -> dict[str, Entry]:
        """Return the entry of every file, for a caller that will copy them all to a folder.

        Raise `Refused` if they are too large in total, or if two of their paths collide.
        """
        files, total = {}, 0
        for path, entry in self.entries():
            files[path] = entry
            total += entry.size + _DISK_BLOCK_BYTES
            limits.enforce("exchange_bytes", total, "The Exchange's size")
        for first, second in collisions([ROOT_FILE, *map(node_path, self.nodes), *files]):
            raise Refused(error("manifest-invalid", f"Its path collides with {first}.", second))
        return files


class FileChanged(Tampered):
    """A file's content is not what the manifest lists."""


class FileMissing(Refused):
    """A file that the Exchange should have isn't there. That is no sign of tampering."""


def changed(path: str) -> FileChanged:
    """Return the error for a file whose content is not what the manifest lists."""
    message = (
        "It differs from what the Exchange's operator signed. "
        "If a new build is being uploaded, try again; otherwise get a fresh copy."
    )
    return FileChanged(error("file-changed", message, path))


def missing(path: str) -> FileMissing:
    """Return the error for a file that the Exchange should have, but that isn't there."""
    message = "It is missing. The upload or the copy of the Exchange may be incomplete."
    return FileMissing(error("file-missing", message, path))


def uncovered(path: str) -> Tampered:
    """Return the error for a file that the manifest doesn't list."""
    return Tampered(error("file-extra", "The Exchange's signed manifest doesn't list it.", path))
