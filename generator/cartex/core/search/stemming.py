"""Reduce a word to its stem, so that a search for "migrations" also finds "migration".

The script of a word's last letter picks the Snowball stemmer, which is imported on first use. An
index can be searched only with the stemmers that built it, so a word must get the same stem on
every device and in the browser.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

SCRIPT_RANGES = {
    "english": ("a", "z"),
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "armenian": ("\u0530", "\u058f"),
    "arabic": ("\u0600", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
"""The languages that are stemmed, each with the first and the last character of its script."""

_MATCHING_PYSTEMMER_VERSIONS = ("3.1.0",)
"""The versions of PyStemmer that stem English exactly as the pinned snowballstemmer does."""


def stem(word: str) -> str:
    """Return the stem of a lower-case word, or the word itself if its script has no stemmer."""
    for language, (first, last) in SCRIPT_RANGES.items():
        if first <= word[-1] <= last:
            return _load_stemmer(language)(word) or word
    return word


@cache
def _load_stemmer(language: str) -> Callable[[str], str]:
    """Return a function that stems one word of `language`.

    The function makes a new stemmer for each word, because threads must not share its state.
    """
    if language == "english" and (compiled := _compiled_english_stemmer()):
        return compiled
    # Don't call `snowballstemmer.stemmer()`. It uses any version of PyStemmer that is installed,
    # whose stems may differ from those in the browser.
    module = import_module(f"snowballstemmer.{language}_stemmer")
    stemmer_class = getattr(module, f"{language.capitalize()}Stemmer")
    return lambda word: str(stemmer_class().stemWord(word))


def _compiled_english_stemmer() -> Callable[[str], str] | None:
    """Return PyStemmer's English stemmer, if a version that gives the same stems is installed.

    PyStemmer is Snowball compiled to C, and the browser doesn't have it. It is used only for speed:
    without it, building an Exchange of 1,000 real skills takes about 15% more CPU time.
    """
    if not find_spec("Stemmer"):
        return None
    pystemmer = import_module("Stemmer")
    if pystemmer.version() not in _MATCHING_PYSTEMMER_VERSIONS:
        return None
    return lambda word: str(pystemmer.Stemmer("english", 0).stemWord(word))
