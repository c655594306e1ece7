"""Stemmers, chosen by a word's script and loaded only when that script first appears."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

LANGUAGES = {
    "english": ("a", "z"),
    "greek": ("\u0370", "\u03ff"),
    "russian": ("\u0400", "\u04ff"),
    "armenian": ("\u0530", "\u058f"),
    "arabic": ("\u0600", "\u06ff"),
    "hindi": ("\u0900", "\u097f"),
    "tamil": ("\u0b80", "\u0bff"),
}
_ALIAS = "cartex_snowball"


_SAME_ENGLISH = ("3.1.0",)
"""The versions of PyStemmer that stem English exactly as the pinned snowballstemmer does."""


def _compiled_english() -> Callable[[str], str] | None:
    """Faster than the pure Python one, but not to be had in the browser."""
    if (
        not find_spec("Stemmer")
        or (module := import_module("Stemmer")).version() not in _SAME_ENGLISH
    ):
        return None
    return lambda word: str(module.Stemmer("english", 0).stemWord(word))


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    if language == "english" and (compiled := _compiled_english()):
        return compiled
    # Importing `snowballstemmer` would load its 37 languages, so its folder gets a second name.
    if _ALIAS not in sys.modules:
        spec = find_spec("snowballstemmer")
        assert spec
        sys.modules[_ALIAS] = ModuleType(_ALIAS)
        sys.modules[_ALIAS].__path__ = list(spec.submodule_search_locations or ())
    kind = getattr(import_module(f"{_ALIAS}.{language}_stemmer"), f"{language.capitalize()}Stemmer")
    return lambda word: str(kind().stemWord(word))  # It has state, which threads must not share.


def stem(word: str) -> str:
    for language, (first, last) in LANGUAGES.items():
        if first <= word[-1] <= last:
            return _stemmer(language)(word) or word
    return word
