"""Turn text into the terms that a search index holds. Documents and queries are treated alike.

There are four steps, and none reads or writes anything:

1. The text is split into chunks. A chunk is a word, an identifier such as `node.js`, `c++` or
   `dry-run`, or a run of a script that is written without spaces, such as Chinese.
2. Each chunk gives one or more words. An identifier gives itself and its parts: `readFile.js` gives
   `readFile.js`, `readFile`, `read`, `File` and `js`.
3. Each word is folded, which removes case and accents.
4. Each word that is not a stop word gives a term, which is usually its stem.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cartex.core.base.tokens import UNSPACED
from cartex.core.search.stemming import stem

# \w doesn't match accents, or the vowel signs of Arabic and Indic scripts, but they belong to words.
_MARKS = r"\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"(?:[^\W_{UNSPACED}]++|[{_MARKS}]++)++"
_PLUSES_OR_HASH = r"(?:(?:\+\+|#)(?!\w))?"
_CHUNK = re.compile(rf"[{UNSPACED}]+|{_LETTERS}(?:[._-]{_LETTERS})*+{_PLUSES_OR_HASH}")
_ASCII_CHUNK = re.compile(rf"[A-Za-z0-9]++(?:[._-][A-Za-z0-9]++)*+{_PLUSES_OR_HASH}")
_BETWEEN_HYPHENS = re.compile("[^-]+")
_PART = re.compile("[^._-]+")
# The second case splits `HTTPServer`, and leaves `GPUs` alone.
_CAMEL_CASE_BOUNDARY = re.compile("(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z]{2})")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
# A Cyrillic letter keeps any accent but the diaeresis, because й is another letter than и.
_ACCENTS = re.compile(r"(?<![\u0400-\u04ff])[\u0300-\u036f]+|\u0308|[\u064b-\u065f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_MAX_WORD_LENGTH = 40
_CACHE_SIZE = 200_000
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in "._-+#" else 32 for byte in range(256)
)
"""A translation table that makes a space of each byte that no chunk has."""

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
"""English and Russian words that are too common to index."""


class TermCounts(NamedTuple):
    """What one text contributes to an index. Both fields are in order of first appearance."""

    terms: dict[str, int]
    """How often each term appears."""
    words: dict[str, None]
    """The words that the terms came from. The dictionary serves as an ordered set."""


class TermSpan(NamedTuple):
    """A term, and the slice of the original text that it came from."""

    start: int
    end: int
    term: str


def fold(text: str) -> str:
    """Return `text` in lower case, without accents or compatibility forms such as ligatures."""
    if text.isascii():
        return text.lower()
    letters = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()).lower())
    return unicodedata.normalize("NFC", letters).translate(_PLAIN_LETTERS)


def chunks(text: str) -> list[str]:
    """Return the chunks of `text` in order. They keep their case, which can separate words."""
    if text.isascii():
        return _ASCII_CHUNK.findall(text)
    return _CHUNK.findall(unicodedata.normalize("NFKC", text))


def is_unspaced(chunk: str) -> bool:
    """Return whether `chunk` is in a script that is written without spaces between words."""
    return not chunk.isascii() and _UNSPACED_CHARACTER.match(chunk) is not None


def words_of(chunk: str) -> list[str]:
    """Return the folded words of a chunk: itself, and then its parts if it is an identifier.

    For a script without spaces, return each character and each pair of neighbours instead.
    """
    if chunk.isascii() and chunk.isalnum() and (chunk.islower() or chunk[1:].islower()):
        return [chunk.lower()]  # This is only a shortcut for the commonest case.
    return [fold(chunk[start:end]) for start, end in _word_spans(chunk)]


def term_of(word: str) -> str | None:
    """Return the term for a folded word, or None if it is a stop word, empty or too long."""
    if word in STOP_WORDS or not 0 < len(word) <= _MAX_WORD_LENGTH:
        return None
    return _stem_if_ordinary(word)


@lru_cache(_CACHE_SIZE)
def _stem_if_ordinary(word: str) -> str:
    """Return the stem of `word`, but leave alone short words and names such as `utf8`."""
    # `isalpha` is false for a word that has vowel signs, so such a word needs the second test.
    is_ordinary = word.isalpha() or not (word.isascii() or re.search(r"[\d._+#-]", word))
    return stem(word) if len(word) > 2 and is_ordinary else word


def count_terms(text: str) -> TermCounts:
    """Return how often each term appears in `text`, and the words that gave those terms."""
    # Most of a text is repeated words, so split it cheaply first, and analyse each piece once.
    pieces = text.encode(errors="surrogatepass").translate(_SEPARATORS_TO_SPACES).split()
    terms: dict[str, int] = {}
    words: dict[str, None] = {}
    for piece, times in Counter(pieces).items():
        analyse = _analyse_short_piece if len(piece) <= _MAX_WORD_LENGTH else _analyse_piece
        for word, term in analyse(piece):
            terms[term] = terms.get(term, 0) + times
            words[word] = None
    return TermCounts(terms, words)


def _analyse_piece(piece: bytes) -> tuple[tuple[str, str], ...]:
    """Return each word in a piece of UTF-8 that has a term, paired with that term."""
    text = piece.decode(errors="surrogatepass")
    words = (word for chunk in chunks(text) for word in words_of(chunk))
    return tuple((word, term) for word in words if (term := term_of(word)))


# Only short pieces are cached, so that the cache's memory has a limit.
_analyse_short_piece = lru_cache(_CACHE_SIZE)(_analyse_piece)


def term_spans(text: str) -> Iterator[TermSpan]:
    """Yield each term of `text` with its position in the text as written, before folding."""
    for match in _CHUNK.finditer(text):
        offset, chunk = match.start(), match[0]
        for start, end in _word_spans(chunk):
            if term := term_of(fold(chunk[start:end])):
                yield TermSpan(offset + start, offset + end, term)


def _word_spans(chunk: str) -> list[tuple[int, int]]:
    """Return the start and end in `chunk` of each word that `words_of` gives."""
    if is_unspaced(chunk):
        return [(i, i + width) for width in (1, 2) for i in range(len(chunk) - width + 1)]
    spans = [(0, len(chunk)), *(name.span() for name in _BETWEEN_HYPHENS.finditer(chunk))]
    for part in _PART.finditer(chunk):
        boundaries = (match.start() for match in _CAMEL_CASE_BOUNDARY.finditer(chunk, *part.span()))
        spans += [part.span(), *pairwise([part.start(), *boundaries, part.end()])]
    return list(dict.fromkeys(spans))


def plain_words(text: str) -> list[str]:
    """Return the folded words of `text` in order, with identifiers split at their punctuation."""
    return [fold(part) for chunk in chunks(text) for part in _PART.findall(chunk)]


def term_pairs(text: str) -> list[str]:
    """Return each two neighbouring terms of `text`, joined by a space. Stop words are skipped."""
    terms = [term for word in plain_words(text) if (term := term_of(word))]
    return [f"{first} {second}" for first, second in pairwise(terms)]


def normalize_name(name: str) -> str:
    """Return `code review` for each of `Code Review`, `code-review` and `code_review`."""
    return " ".join(plain_words(name))
