"""Make a bare git repository of one commit, which git can clone from a host of static files.

Git calls that its "dumb" HTTP protocol. The formats are those of gitformat-pack(5), without deltas.
The same files always give the same commit. This module needs no git, and does no I/O.
"""

import hashlib
import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from cartex.core.base.digraph import adjacency

_TYPE_NUMBERS = {b"commit": 1, b"tree": 2, b"blob": 3}
_COMMIT = b"""tree %s
author Cartex <cartex@exchange.invalid> 0 +0000
committer Cartex <cartex@exchange.invalid> 0 +0000

Publish
"""


class ArchivedFile(NamedTuple):
    """A file to put in a repository or in a zip archive."""

    path: str
    data: bytes
    executable: bool = False


class BareRepository(NamedTuple):
    """The id of a repository's only commit, and the files to serve, by their paths within it."""

    commit: str
    files: dict[str, bytes]


def bare_repository(files: Iterable[ArchivedFile]) -> BareRepository:
    """Return a repository whose branch `main` has these files."""
    objects: dict[bytes, bytes] = {}
    tree = _add_tree(objects, files)
    commit = _add_object(objects, b"commit", _COMMIT % tree.hex().encode()).hex()
    pack, index = _pack_and_index(objects)
    name = f"pack-{pack[-20:].hex()}"
    served = {
        "HEAD": b"ref: refs/heads/main\n",
        "info/refs": f"{commit}\trefs/heads/main\n".encode(),
        "objects/info/packs": f"P {name}.pack\n\n".encode(),
        f"objects/pack/{name}.pack": pack,
        f"objects/pack/{name}.idx": index,
    }
    return BareRepository(commit, served)


def _add_tree(objects: dict[bytes, bytes], files: Iterable[ArchivedFile]) -> bytes:
    """Add the objects for a folder and all that is in it, and return the folder's id."""
    entries, nested = {}, []
    for file in files:
        name, _, rest = file.path.partition("/")
        if rest:
            nested.append((name, file._replace(path=rest)))
        else:
            mode = "100755" if file.executable else "100644"
            entries[name] = f"{mode} {name}\0".encode() + _add_object(objects, b"blob", file.data)
    for name, members in adjacency(nested).items():
        # Git sorts a folder as if its name ended with a slash.
        entries[f"{name}/"] = f"40000 {name}\0".encode() + _add_tree(objects, members)
    return _add_object(objects, b"tree", b"".join(entries[key] for key in sorted(entries)))


def _add_object(objects: dict[bytes, bytes], kind: bytes, data: bytes) -> bytes:
    """Add an object in the form that it has in a pack, and return its id."""
    # The header has the type and the size. Each byte's top bit says that another byte follows.
    header, remaining = [_TYPE_NUMBERS[kind] << 4 | len(data) & 0x0F], len(data) >> 4
    while remaining:
        header[-1] |= 0x80
        header.append(remaining & 0x7F)
        remaining >>= 7
    object_id = _sha1(b"%s %d\0%s" % (kind, len(data), data))
    objects[object_id] = bytes(header) + zlib.compress(data)
    return object_id


def _pack_and_index(objects: dict[bytes, bytes]) -> tuple[bytes, bytes]:
    """Return the pack of these objects, and its index. Both are in version 2 of their formats."""
    ids, offsets = sorted(objects), []
    pack = bytearray(struct.pack(">4sII", b"PACK", 2, len(ids)))
    for object_id in ids:
        offsets.append(len(pack))
        pack += objects[object_id]
    checksum, first_bytes = _sha1(bytes(pack)), [object_id[0] for object_id in ids]
    index = b"".join(
        [
            b"\xfftOc",
            _integers([2, *(bisect_right(first_bytes, byte) for byte in range(256))]),
            *ids,
            _integers([*(zlib.crc32(objects[object_id]) for object_id in ids), *offsets]),
            checksum,
        ]
    )
    return bytes(pack) + checksum, index + _sha1(index)


def _integers(values: list[int]) -> bytes:
    return struct.pack(f">{len(values)}I", *values)


def _sha1(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()
