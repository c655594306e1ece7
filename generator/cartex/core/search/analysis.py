"""From text to terms. Documents and queries take the same road."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from cartex.core.base.tokens import UNSPACED
from cartex.core.search.stemming import stem

# Parts of a word that \w leaves out.
_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[{_MARKS}]++)++"
_SIGNS = r"(?:(?:\+\+|#)(?!\w))?"
CHUNK = re.compile(rf"[{UNSPACED}]+|{_LETTERS}(?:[._]{_LETTERS})*+{_SIGNS}")
"""A word, a name such as `node.js` or `c++`, or a run of text that is written without spaces."""
_ASCII_CHUNK = re.compile(rf"[a-z0-9]++(?:[._][a-z0-9]++)*+{_SIGNS}")
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
# The breve of й stays.
_ACCENTS = re.compile(r"(?<![\u0400-\u04ff])[\u0300-\u036f]+|\u0308|[\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_LONGEST_WORD, _MOST_KEPT = 40, 200_000
_ASCII_BREAKS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "._+#" else 32 for byte in range(256)
).lower()
"""Turns into a space each byte that no chunk can hold, and lowers the ASCII letters."""

STOP_WORDS = frozenset(
    """
    a about above after again all also am an and any anyone are as at be because been before being
    below between both but by can could did do does doing done during each else few for from further
    had has have having he her here him his how however i if in into is it its itself just may me might
    more most much must my no nor not of off on once only or other our out over own please s same shall
    she should so some such t than that the their them then there these they this those through thus to
    too under until up upon us very was we were what when where whether which while who whom whose why
    will with within without would you your
    а без бы был была были было быть в вы да для до его ее если же за и из или их к как ко ли мы на не
    но о об он она они от по при с со так то у что это я
    """.split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Without case, accents or compatibility forms."""
    if text.isascii():
        return text.lower()
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()).lower())
    return unicodedata.normalize("NFC", letters).translate(_PLAIN_LETTERS)


def is_unspaced(chunk: str) -> bool:
    return not chunk.isascii() and _IS_UNSPACED.match(chunk) is not None


def words_of(chunk: str) -> list[str]:
    """A folded chunk's words: itself, and its parts; or its characters, singly and in pairs."""
    if is_unspaced(chunk):
        return [*chunk, *map("".join, pairwise(chunk))]
    parts = re.split("[._]", chunk) if not chunk.isalnum() else []
    return [chunk, *parts] if len(parts) > 1 else [chunk]


def term_of(word: str) -> str | None:
    """What a folded word is indexed under; None if it isn't."""
    return None if word in STOP_WORDS or not 0 < len(word) <= _LONGEST_WORD else _stemmed(word)


@lru_cache(_MOST_KEPT)
def _stemmed(word: str) -> str:
    is_plain = word.isalpha() or not (word.isascii() or re.search(r"[\d._+#]", word))
    return stem(word) if len(word) > 2 and is_plain else word


def chunks(text: str) -> list[str]:
    folded = fold(text)
    return (_ASCII_CHUNK if folded.isascii() else CHUNK).findall(folded)


class _Words(dict[bytes, tuple[tuple[str, str], ...]]):
    """(word, term) for the indexed words in each piece of text that has been met."""

    def __missing__(self, piece: bytes) -> tuple[tuple[str, str], ...]:
        found = chunks(piece.decode(errors="surrogatepass"))
        words = tuple((w, term) for chunk in found for w in words_of(chunk) if (term := term_of(w)))
        if len(self) > _MOST_KEPT:
            self.clear()
        if len(piece) <= _LONGEST_WORD:
            self[piece] = words
        return words


_words = _Words()


def tally(text: str) -> tuple[dict[str, int], dict[str, None]]:
    """(how often each term appears, the words that stand for them)."""
    pieces = text.encode(errors="surrogatepass").translate(_ASCII_BREAKS).split()
    terms: dict[str, int] = {}
    words: dict[str, None] = {}
    for piece, times in Counter(pieces).items():
        for word, term in _words[piece]:
            terms[term] = terms[term] + times if term in terms else times
            words[word] = None
    return terms, words


def located_terms(text: str) -> Iterator[tuple[int, int, str]]:
    """(start, end, term) for each term, at its place in the text as written."""
    for match in CHUNK.finditer(text):
        start, chunk = match.start(), match[0]
        if is_unspaced(chunk):
            spans = [(i, i + width) for width in (1, 2) for i in range(len(chunk) - width + 1)]
        else:
            spans = list(
                dict.fromkeys(
                    [(0, len(chunk)), *(part.span() for part in re.finditer("[^._]+", chunk))]
                )
            )
        for first, last in spans:
            if term := term_of(fold(chunk[first:last])):
                yield start + first, start + last, term


def name_key(name: str) -> str:
    """Equal for `Code Review`, `code-review` and `code_review`."""
    return " ".join(part for chunk in chunks(name) for part in re.split("[._]", chunk))
