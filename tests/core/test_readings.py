"""The quick searches of a text give what a plain search gives, on a device and in the browser."""

from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from cartex.core.review import readings

KEYWORDS = ("np", "npx", "pip", "x n", "aa", "apipa")


@given(st.lists(st.sampled_from([*KEYWORDS, *"a ip?\0é😀", "\udc80"])).map("".join))
def test_keywords_are_found_alike_with_and_without_the_compiled_library(text):
    expected = [at for at in range(len(text)) if text.startswith(KEYWORDS, at)]
    assert readings._automaton(KEYWORDS)
    assert readings.offsets_of(KEYWORDS, text) == expected
    with patch.object(readings, "_automaton", lambda _: None):
        assert readings.offsets_of(KEYWORDS, text) == expected


def test_only_invalid_bytes_are_read_as_windows_1252():
    assert readings.as_utf8(b"\x80\x81\xff" + "é\ue000😀".encode()) == "€\ufffdÿé\ue000😀"
