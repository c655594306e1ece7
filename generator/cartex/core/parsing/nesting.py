"""Measure how deeply a JSON or TOML text nests, without parsing it.

Callers use this to refuse a hostile document before a parser spends time or stack space on it.
"""

import re
from itertools import accumulate
from operator import add

_PIECE = 1 << 18  # How many brackets and quotes `json_depth` handles in one round.
_OTHER_BYTES = bytes(set(range(256)) - set(b'"[]{}'))
_BRACKETS_AS_BITS = bytes.maketrans(b"[{]}", b"1100")
# This matches each of TOML's four forms of string, and a comment. Brackets in them don't count.
_TOML_STRINGS_AND_COMMENTS = (
    r'''(?s)"""(?:[^"\\]++|\\.|"{1,2}+(?!"))*+"*+|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'{1,2}+(?!'))*+'*+|'[^'\n]*+'?|#[^\n]*+"""
)


def _depth_tables() -> tuple[bytes, bytes]:
    """Return two lookup tables for a byte that stands for eight brackets (1 opens, 0 closes).

    The first gives the change in depth after all eight, as a signed byte. The second gives the
    greatest rise in depth at any point among them.
    """
    runs = [(0, 0)]
    for _ in range(8):
        runs = [(change + bit, max(peak, change + bit)) for change, peak in runs for bit in (-1, 1)]
    return bytes(change % 256 for change, _ in runs), bytes(peak for _, peak in runs)


_DEPTH_CHANGES, _DEPTH_PEAKS = _depth_tables()


def json_depth(text: str, limit: int) -> int:
    """Return the depth of a JSON text, or some depth past `limit` as soon as one is found.

    A text may hold 30 million brackets, which is too many for a Python loop. So they are packed
    eight to a byte, and each byte is looked up in a table.
    """
    # Drop escaped backslashes and quotes. Then keep only the quotes, and the brackets as 1 and 0.
    # Two quotes in a row enclose no bracket, so they are dropped too.
    data = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_BRACKETS_AS_BITS, _OTHER_BYTES).replace(b'""', b"")
    deepest = depth = in_string = 0
    for start in range(0, len(marks), _PIECE):
        parts = marks[start : start + _PIECE].split(b'"')
        # Every second part lies inside a string, and its brackets don't count.
        bits = b"".join(parts[in_string::2])
        in_string = (in_string + len(parts) - 1) % 2
        size = len(bits) // 8 + 1
        packed = int(bits.ljust(8 * size, b"0"), 2).to_bytes(size)
        changes = memoryview(packed.translate(_DEPTH_CHANGES)).cast("b")
        depths = accumulate(changes, initial=depth)  # The depth before each group of eight.
        deepest = max(deepest, max(map(add, depths, packed.translate(_DEPTH_PEAKS))))
        if deepest > limit:
            break
        depth += 2 * bits.count(b"1") - len(bits)
    return deepest


def toml_depth(text: str, limit: int) -> int:
    """Return a lower bound on the depth of a TOML text.

    It counts brackets, and also looks for a dotted key with more than `limit` parts, because
    tomllib takes quadratic time on such a key.
    """
    structure = re.sub(_TOML_STRINGS_AND_COMMENTS, "", text)
    if re.search(rf"(?m)(?:^|[=,])(?:[^.=,\n]*+\.){{{limit}}}", structure):
        return limit + 1
    return json_depth(structure, limit) + 1


def value_depth(value: object) -> int:
    """Return how deeply lists and dicts nest in a parsed value. A scalar has depth 0."""
    depth, level = 0, [value]
    while nested := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = []
        for container in nested:
            level += container.values() if isinstance(container, dict) else container
    return depth
