"""The index's format, `cartex.search/1`: small JSON files, each named by its digest.

    top          the segments, and the documents that a plain query leaves out
    segment      where each term shard starts, and its directories
    term shard   a run of the sorted keys, each with its postings or its words
    directory    the names of 64 documents' files
    document     its text, for snippets and phrases, and its weightiest terms, for feedback

Each file names the next by digest, so the top's digest vouches for all of them.
"""

from collections.abc import Sequence
from itertools import accumulate, chain, repeat
from operator import add, sub

from cartex.core.base.digests import sha256_hex

VERSION = "cartex.search/1"
DIRECTORY_SIZE = 64
IMPACT_LEVELS = 90

# A key is a term, or starts with one of these, which no term does.
BY_START = "^"
"""The words that start with these three letters, commonest first: for prefixes and typos."""
BY_END = "$"
"""The words with this last letter and this length: for typos near the start."""
FACET = "#"
EXACT_NAME = "="

ALWAYS_HIDDEN = ("status:withdrawn", "kind:manual")
"""Found only on request."""
REPLACED = "replaced"
"""Hides for good the documents that a later segment holds in a newer form."""

_ZERO = 35  # Past the control characters and the quote, which JSON would escape.


def file_name(data: bytes) -> str:
    """128 bits keep the lists of names small, and are ample against a second preimage."""
    return sha256_hex(data)[:32]


def file_path(name: str) -> str:
    return f"data/search/{name[:2]}/{name}.json"


def end_key(word: str, length: int) -> str:
    return f"{BY_END}{word[-1]}{length:02}"


def pack_numbers(numbers: Sequence[int]) -> str:
    """Ascending numbers, as one character for each gap. UTF-8 then makes small gaps short."""
    return "".join(map(chr, map(sub, map(add, numbers, repeat(_ZERO)), chain([0], numbers))))


def unpack_numbers(text: str, first: int) -> list[int]:
    return list(accumulate([ord(char) - _ZERO for char in text], initial=first))[1:]


def pack_impact(share: float) -> int:
    """One character's code."""
    return _ZERO + max(1, round(share * IMPACT_LEVELS))


IMPACTS = {chr(_ZERO + level): level / IMPACT_LEVELS for level in range(IMPACT_LEVELS + 1)}
