"""The index that lets a client download one file from the middle of an Exchange's archive.

Each file of the archive is compressed by itself, so a range of bytes is enough to read it. The
index says which range. It is a hash table of equally long buckets, so finding a path takes one
small download however many files there are. It follows the end of the tar data, where `tar` and
`oras` ignore it, and an annotation of the OCI manifest says where it starts.

The index is not signed. A false one leads to the wrong bytes, which then fail the check against the
Exchange's signed root. This module writes only to the caller's stream.
"""

import gzip
import hashlib
import re
import struct
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, NamedTuple

from cartex.core.base.findings import Refused, error

INDEX_ANNOTATION = "vnd.cartex.exchange.index.v1"
_ANNOTATION_VALUE = re.compile(r"([0-9]{1,15}),([1-9][0-9]{0,8}),([1-9][0-9]{0,4})")
_RECORD = struct.Struct(">16sQQ")
"""One file: the start of its path's SHA-256, and the offset and length of its compressed bytes."""
_RECORDS_PER_BUCKET = 16  # This is the average. Every bucket is padded to the size of the fullest.


class ByteRange(NamedTuple):
    """A part of a file."""

    offset: int
    length: int


def _key(path: str) -> bytes:
    return hashlib.sha256(path.encode()).digest()[:16]


def _bucket_number(path: str, buckets: int) -> int:
    return int.from_bytes(_key(path)) % buckets


@dataclass(frozen=True, slots=True)
class ArchiveIndex:
    """Where the buckets of an archive's index are."""

    offset: int
    buckets: int
    bucket_bytes: int

    @classmethod
    def write(cls, ranges: Mapping[str, ByteRange], target: IO[bytes]) -> "ArchiveIndex":
        """Append the index of these files to an archive, and return where it is.

        Each bucket is wrapped as gzip without compression, so that the archive stays valid gzip.
        """
        buckets = [b""] * (len(ranges) // _RECORDS_PER_BUCKET + 1)
        for path, byte_range in ranges.items():
            buckets[_bucket_number(path, len(buckets))] += _RECORD.pack(_key(path), *byte_range)
        offset, fullest = target.tell(), max(map(len, buckets))
        for bucket in buckets:
            target.write(gzip.compress(bucket.ljust(fullest, b"\0"), 0, mtime=0))
        return cls(offset, len(buckets), (target.tell() - offset) // len(buckets))

    @classmethod
    def from_annotation(cls, value: object) -> "ArchiveIndex | None":
        """Return the index that an annotation describes, or None if it describes none."""
        match = _ANNOTATION_VALUE.fullmatch(str(value))
        return cls(*map(int, match.groups())) if match else None

    @property
    def annotation(self) -> str:
        """The value of the annotation that describes this index."""
        return f"{self.offset},{self.buckets},{self.bucket_bytes}"

    def bucket_of(self, path: str) -> ByteRange:
        """Return the part of the archive that holds the bucket for `path`."""
        number = _bucket_number(path, self.buckets)
        return ByteRange(self.offset + number * self.bucket_bytes, self.bucket_bytes)


def find_in_bucket(bucket: bytes, path: str) -> ByteRange | None:
    """Return the part of the archive that holds `path`, or None if the bucket doesn't list it.

    Raise `Refused` if the bucket is damaged.
    """
    try:
        records = zlib.decompressobj(wbits=31).decompress(bucket, len(bucket))
        ranges = {key: ByteRange(*place) for key, *place in _RECORD.iter_unpack(records)}
    except (zlib.error, struct.error):
        message = "The Exchange's archive has a damaged index."
        raise Refused(error("archive-invalid", message, path)) from None
    return ranges.get(_key(path))
