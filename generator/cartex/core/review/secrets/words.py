"""Tell a name that a person wrote, such as `refreshTokenV2`, from random characters.

The secret scan uses this so that it doesn't report such a name as a key.
"""

import re
from itertools import pairwise

# This maps each letter to those that commonly follow it in English and in code. About half of all
# possible pairs are listed.
_FOLLOWERS = {
    "a": "bcdfgiklmnprstuvwxyz",
    "b": "aeijlorsuy",
    "c": "acehiklorstuy",
    "d": "abdegilmorsuvy",
    "e": "abcdefgilmnopqrstuvwxy",
    "f": "aefilortuy",
    "g": "aeghilnorsu",
    "h": "aeimortuy",
    "i": "abcdefgklmnoprstvxz",
    "j": "aeosuw",
    "k": "aeis",
    "l": "adefilnopstuvy",
    "m": "abeilmnopsuy",
    "n": "acdefgiklmnopstuvy",
    "o": "abcdfgiklmnoprstuvwx",
    "p": "aehiloprstuy",
    "q": "lu",
    "r": "acdefgiklmnoprstuvy",
    "s": "acehiklmopqstuwy",
    "t": "acehilmoprstuwy",
    "u": "abcdefgilmnprst",
    "v": "aeio",
    "w": "aehinors",
    "x": "aceipt",
    "y": "elmnopst",
    "z": "aeio",
}
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SLUG_PART = r"(?:(?:[A-Z](?=[a-z]{3}))?[a-z]++[0-9]{0,3}+|[A-Z]++[0-9]{0,3}+|[0-9]{1,4}+)"
_SLUG = re.compile(rf"{_SLUG_PART}(?:[-_/]{_SLUG_PART}){{2,}}")
_SHORT_WORD = re.compile(r"\d+|a[nst]|b[ey]|d[bo]|i[dfnos]|my|no|o[fknrs]|to|u[ip]|v", re.I)
_UNPRONOUNCEABLE_START = re.compile(r"(?!s|[cpt]h|http)[^aeiouy]{3}.")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z]{2})[-_/](?=[A-Za-z][a-z])|(?<=[A-Z]{2})[-_](?=[A-Z]{2})")


def reads_as_words(value: str) -> bool:
    """Return whether `value` consists almost wholly of pronounceable words.

    Each sign of randomness adds to a penalty, and a longer value is allowed a larger one.
    """
    parts = _PART.findall(value)
    words = [part.lower() for part in parts if len(part) > 2 and part.isalpha()]
    pair_is_common = [
        second in _FOLLOWERS[first] for word in words for first, second in pairwise(word)
    ]
    # A random string breaks into many short parts, and every other pair in them is a rare one.
    penalty = 2.0 * pair_is_common.count(False)
    if not _SLUG.fullmatch(value):
        penalty += len(parts) - 1 - len(_BETWEEN_WORDS.findall(value))
        penalty += sum(len(part) for part in parts if part.isdigit()) / 3
        penalty += sum(len(part) < 3 and not _SHORT_WORD.fullmatch(part) for part in parts)
        penalty += 2 * sum(bool(_UNPRONOUNCEABLE_START.match(word)) for word in words)
    return bool(pair_is_common) and penalty <= 0.25 * len(value) + 0.5
