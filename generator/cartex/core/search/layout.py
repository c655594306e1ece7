"""Define the file format of a search index, `cartex.search/1`. This module touches no file.

An index is many small JSON files, so that a query downloads only a few of them. Its documents are
numbered, and are divided into segments, each of which is indexed separately. The files are:

    top          the list of segments, the documents that a plain query leaves out, and `weights`
    term shard   a range of one segment's sorted keys, each with its postings or its words
    directory    the names of 64 documents' files
    document     its text, for snippets and phrases, and its highest-weighted terms, for feedback

For each segment, the top file names the directories, and the term shards with their first keys. A
key's postings are the numbers of the documents that have it. For a term, each posting also has an
impact: the share of the term's full weight that the document earns.

A file's name is its digest, so whoever trusts the top file's name can check all the other files.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from cartex.core.base.digests import sha256_hex

VERSION = "cartex.search/1"
DIRECTORY_SIZE = 64
IMPACT_LEVELS = 90
FILE_NAME_LENGTH = 32
"""In hex digits. 128 bits keep the lists of names small, and are ample against a second preimage."""

ALWAYS_HIDDEN = ("status:withdrawn", "kind:manual")
"""Documents with these facets are found only by a search that asks for them."""
REPLACED = "replaced"
"""The top file hides under this name the documents of which a later segment has a newer copy."""

_ZERO = 35
"""The code point that stands for 0. It is past the control characters and `"`, which JSON escapes."""

IMPACTS = {chr(_ZERO + level): level / IMPACT_LEVELS for level in range(IMPACT_LEVELS + 1)}
"""The impact, between 0 and 1, that each character stands for."""


def file_name(data: bytes) -> str:
    """Return the name of the index file that holds `data`, which is the start of its SHA-256."""
    return sha256_hex(data)[:FILE_NAME_LENGTH]


def file_path(name: str) -> str:
    """Return the path of the index file `name` within an Exchange."""
    return f"data/search/{name[:2]}/{name}.json"


# A key is a term, or two terms with a space between them, or else comes from one of these four
# functions. No term starts as their keys do.


def start_key(word: str) -> str:
    """Return the key that lists the words with the same first three letters, commonest first.

    It serves to complete an unfinished word, and to correct a typo after the third letter.
    """
    return f"^{word[:3]}"


def end_key(last_letter: str, length: int) -> str:
    """Return the key that lists the words with this ending and length, to correct an early typo."""
    return f"${last_letter}{length:02}"


def facet_key(facet: str) -> str:
    """Return the key that lists the documents which pass a filter, such as `kind:plan`."""
    return f"#{facet}"


def exact_name_key(normalized_name: str) -> str:
    """Return the key that lists the documents which have this name."""
    return f"={normalized_name[:200]}"


def pack_numbers(numbers: Sequence[int]) -> str:
    """Return ascending numbers as text, with one character for each gap from the previous number.

    Most gaps are small, and UTF-8 stores those in one byte.
    """
    return "".join([chr(_ZERO + number - before) for before, number in pairwise([0, *numbers])])


def unpack_numbers(text: str, first: int) -> list[int]:
    """Return the numbers that `pack_numbers` packed, each plus the segment's `first` number."""
    return list(accumulate([ord(char) - _ZERO for char in text], initial=first))[1:]


def pack_impact(impact: float) -> int:
    """Return the code point of the character that stands for `impact`. It never rounds to 0."""
    return _ZERO + max(1, round(impact * IMPACT_LEVELS))
