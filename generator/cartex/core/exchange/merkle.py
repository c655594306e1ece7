"""The manifest: a Merkle tree over every file of an Exchange.

A file's place is set by the SHA-256 of its path, one hex digit for each level, so the tree stays
balanced whatever the folders look like. Checking one file of 100,000 takes four small nodes. Nodes
are named by their digest, so no cache can mix two builds.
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
"""The one file that neither the manifest nor a digest names."""
NODES = "data/manifest/"
_VERSION = "cartex.manifest/1"
_LEAF_SIZE, _DISK_BLOCK = 64, 4096
LARGEST_NODE = 1 << 20


class Entry(NamedTuple):
    digest: str
    size: int

    @classmethod
    def of(cls, data: bytes) -> "Entry":
        return cls(digest_of(data), len(data))


class Listed(CamelModel):
    digest: Digest
    size: Natural


class Node(CamelModel):
    """One node of an Exchange's manifest: files if it is a leaf, and otherwise children."""

    schema_version: Literal["cartex.manifest/1"]
    files: dict[str, Listed] = {}
    children: dict[Annotated[str, Field(pattern="^[0-9a-f]$")], Digest] = {}


def node_path(digest: str) -> str:
    return f"{NODES}{bare(digest)}.json"


def _place(path: str) -> str:
    return sha256_hex(path.encode())


def build_tree(files: Mapping[str, Entry]) -> tuple[str, dict[str, bytes]]:
    """(the top node's digest, every node by its path)."""
    nodes: dict[str, bytes] = {}

    def store(members: list[tuple[str, str]], depth: int) -> str:
        if len(members) <= _LEAF_SIZE:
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

    return store([(_place(path), path) for path in files], 0), nodes


Fetch = Callable[[str, int], bytes]
"""(path, the most bytes to accept) -> content. Raises `Refused` if there is no such file."""


class Manifest:
    """Reads nodes as they are needed, and admits only bytes that the top digest vouches for."""

    def __init__(self, top: str, fetch: Fetch) -> None:
        self._top, self._fetch = top, fetch
        self.nodes: dict[str, Node] = {}
        """Those read so far, by digest."""

    def node(self, digest: str) -> Node:
        if digest not in self.nodes:
            path = node_path(digest)
            data = self._fetch(path, LARGEST_NODE)
            if digest_of(data) != digest:
                raise changed(path)
            self.nodes[digest] = Node.read(jsontext.parse(data), path)
        return self.nodes[digest]

    def find(self, path: str) -> Entry | None:
        node = self.node(self._top)
        for digit in _place(path):
            if digit not in node.children:
                break
            node = self.node(node.children[digit])
        listed = node.files.get(path)
        return Entry(listed.digest, listed.size) if listed else None

    def read(self, path: str) -> bytes:
        entry = self.find(path)
        if entry is None:
            raise uncovered(path)
        return self.read_entry(path, entry)

    def read_entry(self, path: str, entry: Entry) -> bytes:
        data = self._fetch(path, entry.size)
        if Entry.of(data) != entry:
            raise changed(path)
        return data

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """Every file. Each stands where `find` would look for it, so both tell the same story."""
        pending, seen = [("", self._top)], set()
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
                if flaw := path_flaw(path):
                    raise Refused(
                        error("path-unsafe", f"The manifest lists a path that {flaw}.", path)
                    )
                if not _place(path).startswith(prefix):
                    raise Refused(
                        error("manifest-invalid", "It is listed in the wrong node.", path)
                    )
                yield path, Entry(listed.digest, listed.size)

    def inventory(self, limits: Limits) -> dict[str, Entry]:
        """Every file, if all of them can be written to one folder within the limits."""
        files, total = {}, 0
        for path, entry in self.entries():
            files[path] = entry
            total += entry.size + _DISK_BLOCK
            limits.enforce("exchange_bytes", total, "The Exchange's size")
        for first, second in collisions([ROOT_FILE, *map(node_path, self.nodes), *files]):
            raise Refused(error("manifest-invalid", f"It can't stand beside {first}.", second))
        return files


def changed(path: str) -> Tampered:
    message = (
        "It differs from what the Exchange's operator signed. "
        "If a new build is being uploaded, try again; otherwise get a fresh copy."
    )
    return Tampered(error("file-changed", message, path))


def missing(path: str) -> Tampered:
    return Tampered(
        error("file-missing", "The signed manifest needs it, but it isn't there.", path)
    )


def uncovered(path: str) -> Tampered:
    return Tampered(error("file-extra", "The Exchange's signed manifest doesn't list it.", path))
