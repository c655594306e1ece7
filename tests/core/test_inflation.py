"""The device may inflate with zlib-ng and the browser with zlib. Their verdicts must agree."""

import sys
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zlib_ng import zlib_ng

from cartex.core.artifacts.cartridge.inflation import (
    RAW,
    ZLIB,
    Broken,
    TooLong,
    inflate,
    library_for,
)

LIBRARIES = pytest.mark.parametrize("library", [zlib, zlib_ng])
WINDOWS = st.sampled_from([RAW, ZLIB])
CONTENTS = st.lists(st.tuples(st.binary(max_size=20), st.integers(1, 300)), max_size=8).map(
    lambda runs: b"".join(text * times for text, times in runs)
)


def outcome(stream, window, most, library, step=50):
    chunks = [stream[at : at + step] for at in range(0, len(stream), step)]
    try:
        return b"".join(inflate(chunks, window, most, library))
    except (Broken, TooLong) as fault:
        return type(fault)


@LIBRARIES
@given(CONTENTS, WINDOWS, st.integers(1, 99))
def test_only_one_whole_stream_is_read(library, content, window, step):
    stream, size = zlib.compress(content, wbits=window), len(content)
    assert outcome(stream, window, size, library, step) == content
    assert outcome(stream[:-1], window, size, library, step) is Broken
    assert outcome(stream + b"\0", window, size, library, step) is Broken
    if content:
        assert outcome(stream, window, size - 1, library, step) is TooLong


@settings(max_examples=1000)
@given(CONTENTS, WINDOWS, st.integers(0, 9), st.integers(0, 4000))
def test_both_libraries_read_a_damaged_stream_alike(content, window, level, bit):
    stream = bytearray(zlib.compress(content, level, window))
    stream[bit // 8 % len(stream)] ^= 1 << bit % 8
    ours, theirs = (outcome(bytes(stream), window, len(content), x) for x in (zlib, zlib_ng))
    assert ours == theirs


@LIBRARIES
def test_a_stream_of_many_pieces(library):
    content = bytes(5 << 20)
    assert outcome(zlib.compress(content), ZLIB, len(content), library, 1 << 20) == content


def test_zlib_ng_is_for_large_cartridges_and_may_be_missing(monkeypatch):
    assert (library_for(1000), library_for(1 << 28)) == (zlib, zlib_ng)
    monkeypatch.setitem(sys.modules, "zlib_ng", None)
    assert library_for(1 << 28) is zlib
