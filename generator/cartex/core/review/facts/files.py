"""Find the facts in a file's bytes: whether it is a script or a binary, and what its text holds.

A file is read in every encoding that a program could take it for, whatever its name. This module
does no I/O.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from cartex.core.artifacts.description import Fact
from cartex.core.review.facts.text import (
    commands_and_hosts,
    hidden_text_facts,
    not_yet_listed,
    text_facts,
)
from cartex.core.review.readings import as_utf8, as_utf16_or_32, without_zero_bytes

_SUFFIXES_BY_LANGUAGE = {
    "shell": "sh bash zsh ksh csh fish nu command bats",
    "Python": "py pyw ipynb",
    "JavaScript": "js mjs cjs jsx",
    "TypeScript": "ts mts cts tsx",
    "Ruby": "rb",
    "Perl": "pl",
    "PHP": "php",
    "Lua": "lua",
    "R": "r",
    "Julia": "jl",
    "Tcl": "tcl",
    "AWK": "awk",
    "Groovy": "groovy",
    "PowerShell": "ps1 psm1",
    "Windows": "bat cmd vbs vbe wsf hta",
    "AppleScript": "applescript scpt",
    "make": "makefile gnumakefile mk justfile",
}
_LANGUAGE_BY_SUFFIX = {
    suffix: name for name, suffixes in _SUFFIXES_BY_LANGUAGE.items() for suffix in suffixes.split()
}
_SCRIPT_FOLDERS = ("scripts", "bin", "hooks")
_LINE_OF_A_SCRIPT = re.compile(
    r"^(?:set -[eux]|export \w++=|if \[|(?:curl|wget|rm|chmod) -|import \w++$|from \S++ import )",
    re.MULTILINE,
)
_MAGIC_BYTES_BY_FORMAT = {
    "Linux program": (b"\x7fELF",),
    "macOS program": (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"),
    "Windows program": (b"MZ",),
    "WebAssembly": (b"\0asm",),
    "archive, not looked into": (
        *(b"PK\3\4", b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"),
        b"Rar!\x1a",
    ),
    "image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"),
    "PDF": (b"%PDF",),
    "font": (b"\0\1\0\0\0", b"OTTO", b"wOF"),
}
# The hosts in these formats are those of their makers and licences, which nothing contacts.
_MEDIA_FORMATS = ("image", "font")
_CONTROL_BYTES = bytes([*range(1, 9), *range(14, 27), *range(28, 32), 127])
# Bytes that aren't UTF-8 text give these hidden characters by chance.
_CHANCE_CHARACTERS = re.compile(r"[\x01-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\r]+")
_CONTROLS_TO_SPACES = bytes.maketrans(_CONTROL_BYTES + b"\r\x1b", b" " * (len(_CONTROL_BYTES) + 2))
_TAG_CHARACTER = re.compile(r"[\U000e0020-\U000e007e]")
_START_BYTES = 1024
_PIECE_BYTES, _OVERLAP_BYTES = 1 << 20, 64 << 10


def file_texts(data: bytes) -> list[str]:
    """Return each text that the file could be read as, the likeliest first."""
    wide = as_utf16_or_32(data)
    if wide is None:
        return [as_utf8(data)]
    return [wide, _CHANCE_CHARACTERS.sub(" ", without_zero_bytes(data))]


def content_facts(path: str, data: bytes, executable: bool) -> Iterator[Fact]:
    """Yield the facts about a file, apart from the tools and hooks that it may ask a host for."""
    mode = ", executable" if executable else ""
    file_format = _binary_format(data)
    if file_format:
        yield Fact("binary", file_format + mode, path)
    is_text = not file_format or _is_mostly_text(data)
    # Only the start of a binary file can make it a script, and decoding all of it is slow.
    texts = file_texts(data if is_text else data[:_START_BYTES])
    script = _script_kind(path, texts, executable, is_text)
    if script:
        yield Fact("script", script + mode, path, 1)
    if is_text or script or path.lower().endswith(".md"):
        facts: list[Fact] = []
        for text in texts if is_text else file_texts(data):
            facts += not_yet_listed(text_facts(path, text), facts)
        yield from facts
    else:
        yield from _binary_facts(path, data, with_hosts=file_format not in _MEDIA_FORMATS)


def _binary_facts(path: str, data: bytes, *, with_hosts: bool) -> list[Fact]:
    """Return the facts in the stretches of text that lie among a binary file's other bytes."""
    facts: list[Fact] = []
    for lines_before, piece in _overlapping_pieces(data.translate(_CONTROLS_TO_SPACES, b"\0")):
        text = piece.decode(errors="replace")
        found = commands_and_hosts(path, text, with_hosts=with_hosts)
        # Other hidden characters occur by chance, so only a message in tag characters counts.
        if _TAG_CHARACTER.search(text):
            hidden = hidden_text_facts(path, _CHANCE_CHARACTERS.sub(" ", text))
            found += (fact for fact in hidden if "spelling" in fact.detail)
        placed = (replace(fact, line=lines_before + (fact.line or 1)) for fact in found)
        facts += not_yet_listed(placed, facts)
    return sorted(facts, key=lambda fact: fact.line or 0)


def _overlapping_pieces(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield runs of whole lines, each with the number of lines before it.

    As one text, a large binary file would take many times its size, more than a browser allows.
    The pieces overlap, so that a download and the nearby line that runs it are seen together.
    """
    start = lines_before = 0
    while (end := data.find(b"\n", start + _PIECE_BYTES)) >= 0:
        yield lines_before, data[start : end + 1]
        next_start = data.find(b"\n", end - _OVERLAP_BYTES) + 1
        lines_before += data.count(b"\n", start, next_start)
        start = next_start
    yield lines_before, data[start:]


def _binary_format(data: bytes) -> str | None:
    """Return the name of the file's format, or None if it is a text file."""
    formats = (name for name, magic in _MAGIC_BYTES_BY_FORMAT.items() if data.startswith(magic))
    known = next(formats, None)
    # A text may start with the same letters as a format does, but then it has no odd bytes.
    if known and (known == "PDF" or not data[:4].isascii() or not _is_mostly_text(data)):
        return known
    wide = as_utf16_or_32(data)
    has_zero = b"\0" in data if wide is None else "\0" in wide
    return (known or "unknown format") if has_zero else None


def _is_mostly_text(data: bytes) -> bool:
    """Return whether under 2% of the bytes are control characters, not counting zero bytes."""
    controls = len(data) - len(data.translate(None, _CONTROL_BYTES))
    return controls < 0.02 * (len(data) - data.count(0))


def _script_kind(path: str, texts: list[str], executable: bool, is_text: bool) -> str | None:
    """Return the script's first line or its language, or None if the file is no script."""
    *folders, name = path.lower().split("/")
    for text in texts:
        if (start := text[:200].replace("\0", "")).startswith("#!"):
            return start.splitlines()[0].strip()[:80]
    suffix = name.rpartition(".")[2]
    if suffix in _LANGUAGE_BY_SUFFIX and ("." in name or name.endswith("file")):
        return _LANGUAGE_BY_SUFFIX[suffix]
    if is_text and "." not in name and len(folders) > 0:
        is_among_scripts = len(folders) > 1 and folders[-1] in _SCRIPT_FOLDERS and name != "readme"
        if is_among_scripts or any(map(_LINE_OF_A_SCRIPT.search, texts)):
            return "text"
    return "text" if executable and is_text else None
