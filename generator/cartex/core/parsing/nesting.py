"""How deep a JSON or TOML text nests, found before a parser spends time or stack on it."""

import re
from itertools import accumulate
from operator import add

_PIECE = 1 << 18
_OTHER_BYTES = bytes(set(range(256)) - set(b'"[]{}'))
_AS_BITS = bytes.maketrans(b"[{]}", b"1100")
_TOML_TEXT = (
    r'''(?s)"""(?:[^"\\]++|\\.|"{1,2}+(?!"))*+"*+|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'{1,2}+(?!'))*+'*+|'[^'\n]*+'?|#[^\n]*+"""
)


def _tables() -> tuple[bytes, bytes]:
    """For eight brackets as the bits of a byte: the change in depth, and its peak on the way."""
    walks = [(0, 0)]
    for _ in range(8):
        walks = [(end + step, max(top, end + step)) for end, top in walks for step in (-1, 1)]
    return bytes(end % 256 for end, _ in walks), bytes(top for _, top in walks)


_CHANGES, _PEAKS = _tables()


def json_depth(text: str, enough: int) -> int:
    """It stops once past `enough`. Brackets go eight at a time, as a text may hold 30 million."""
    data = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = data.translate(_AS_BITS, _OTHER_BYTES).replace(b'""', b"")
    deepest = depth = in_string = 0
    for start in range(0, len(marks), _PIECE):
        parts = marks[start : start + _PIECE].split(b'"')
        bits = b"".join(parts[in_string::2])
        in_string = (in_string + len(parts) - 1) % 2
        size = len(bits) // 8 + 1
        packed = int(bits.ljust(8 * size, b"0"), 2).to_bytes(size)
        depths = accumulate(memoryview(packed.translate(_CHANGES)).cast("b"), initial=depth)
        deepest = max(deepest, max(map(add, depths, packed.translate(_PEAKS))))
        if deepest > enough:
            break
        depth += 2 * bits.count(b"1") - len(bits)
    return deepest


def toml_depth(text: str, enough: int) -> int:
    """At least this deep, by its brackets or by one dotted key, which takes tomllib square time."""
    bare = re.sub(_TOML_TEXT, "", text)
    if re.search(rf"(?m)(?:^|[=,])(?:[^.=,\n]*+\.){{{enough}}}", bare):
        return enough + 1
    return json_depth(bare, enough) + 1


def value_depth(value: object) -> int:
    depth, level = 0, [value]
    while nested := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [x for item in nested for x in (item.values() if isinstance(item, dict) else item)]
    return depth
