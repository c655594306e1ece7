"""Prepare the files of an artifact for a person to read, line by line, as a release's page does.

Lines are numbered as they are in facts (the things that a reviewer should see, such as a script or
a network host), so that a fact can link to its line. This module does no I/O.
"""

import json
from dataclasses import dataclass, field

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import Fact
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.reports import Reportable
from cartex.core.review.facts.hidden import split_at_hidden

DOCUMENT = "content.json"
"""The name under which the content of a workflow, graph, plan or capsule is shown."""
MAX_LINES, MAX_CHARACTERS = 2000, 300_000
"""One view holds at most this much of a file. The rest is in the views before and after it."""
_FORMATS = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"%PDF": "a PDF document",
    b"PK\x03\x04": "a zip archive, or a document that is stored as one",
    b"\x1f\x8b": "a gzip archive",
    b"\x7fELF": "a Linux program",
    b"MZ": "a Windows program",
    b"\xcf\xfa\xed\xfe": "a macOS program",
    b"\0asm": "a WebAssembly module",
    b"\0\1\0\0": "a TrueType font",
    b"wOF": "a web font",
    b"SQLite format 3": "a SQLite database",
}


@dataclass(frozen=True, slots=True)
class FileView(Reportable):
    """A run of one file's lines, or a description of the file if it is binary."""

    size: int
    sha256: str
    binary: str | None = None
    """What a binary file is, going by its first bytes. It is None for text."""
    line_count: int = 0
    first_line: int = 1
    lines: list[list[str]] = field(default_factory=list)
    """Each line in pieces. Those at odd indexes describe hidden characters."""
    cut_lines: list[int] = field(default_factory=list)
    """The numbers of the lines that are too long to be given whole."""


def view_file(artifact: Artifact, path: str, line: int = 1) -> FileView:
    """Return the run of lines that holds `line`. Raise `UsageError` if there is no such file."""
    data = _read(artifact, path)
    if is_binary(data):
        formats = (name for start, name in _FORMATS.items() if data.startswith(start))
        known_format = next(formats, None)
        # A shell runs a script that holds a NUL, so a NUL alone must not keep text from the reader.
        if known_format or "\ufffd" in data.decode(errors="replace"):
            return FileView(len(data), sha256_hex(data), known_format or "of an unknown format")
    text = decode_any(data).replace("\r\n", "\n")
    lines = text.removesuffix("\n").split("\n") if text else []
    shown = _run_with(lines, line)
    return FileView(
        len(data),
        sha256_hex(data),
        line_count=len(lines),
        first_line=shown.start + 1,
        lines=[split_at_hidden(lines[index][:MAX_CHARACTERS]) for index in shown],
        cut_lines=[index + 1 for index in shown if len(lines[index]) > MAX_CHARACTERS],
    )


def fact_places(artifact: Artifact, facts: list[Fact]) -> dict[Fact, tuple[str, int | None]]:
    """Return the path and the line with which `view_file` shows each of the artifact's facts."""
    if not facts or not isinstance(artifact, JsonArtifact):
        return {fact: (fact.path, fact.line) for fact in facts}
    # Indented JSON starts each value on a line of its own. The other lines only close a bracket.
    lines = enumerate(_indented(artifact).split("\n"), 1)
    starts = (number for number, line in lines if line.strip(" ,") not in ("]", "}"))
    paths = (where for where, _, _ in jsontext.walk(artifact.readable()))
    line_of = dict(zip(paths, starts, strict=True))
    return {fact: (DOCUMENT, line_of.get(fact.path)) for fact in facts}


def _read(artifact: Artifact, path: str) -> bytes:
    if isinstance(artifact, JsonArtifact) and path == DOCUMENT:
        return _indented(artifact).encode(errors="backslashreplace")
    if isinstance(artifact, Cartridge):
        if file := artifact.authored_files.get(path):
            return file.read()
        for name, data in artifact.parts():
            if name == path:
                return data
    raise UsageError(f"This release has no file {quoted(path, 200)}.")


def _indented(artifact: JsonArtifact) -> str:
    return json.dumps(artifact.readable(), indent=2, ensure_ascii=False)


def _run_with(lines: list[str], wanted: int) -> range:
    """Divide the lines into runs that fit a view, and return the indexes of the one with `wanted`.

    `wanted` counts from 1. If it is past the end, the last run is returned.
    """
    start = characters = 0
    for index, line in enumerate(lines):
        if index > start and (
            index - start == MAX_LINES or characters + len(line) > MAX_CHARACTERS
        ):
            if wanted <= index:
                return range(start, index)
            start, characters = index, 0
        characters += len(line)
    return range(start, len(lines))
