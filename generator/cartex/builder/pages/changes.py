"""Lay out what changed between two releases, line by line, for the newer one's page.

The lines come from the core's unified diffs. This module numbers them, marks hidden characters and
the words that changed, and stops when the page's room for them is used up. It does no I/O.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from cartex.core.artifacts.description import Fact
from cartex.core.base.messages import visible
from cartex.core.review.diff import Change, Diff
from cartex.core.review.facts.hidden import split_at_hidden

_BASE_BYTES, _SOURCE_MULTIPLE, _MAX_BYTES = 40_000, 4, 300_000
"""All the lines together may take the base plus this multiple of the source, up to the maximum."""
_ROW_BYTES = 50  # The tags around one line.
_MAX_PARTS, _MAX_LINES_IN_PART = 300, 1000
_HUNK_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@")
_WORD_BOUNDARY = re.compile(r"\b")


class DiffRow(NamedTuple):
    """One line of a diff, with its number in each version that has it."""

    sign: str
    """It is "+", "-", " " for an unchanged line, or "@" for a hunk's header."""
    old: int | None
    new: int | None
    html: Markup


class ShownChange(NamedTuple):
    """One changed part of a release, such as a file, as the page shows it."""

    change: Change
    added: int
    removed: int
    rows: list[DiffRow]
    unshown: int
    """How many more rows there are, for which the page has no room."""
    note: str = ""
    """Why there are no lines, as for a binary file."""


def shown_changes(diff: Diff, source_bytes: int) -> list[ShownChange]:
    """Return the changed parts. Those with new facts come first, and removed ones last."""
    urgency = _first_mentions(diff.new_facts)
    ordered = sorted(
        diff.changes,
        key=lambda change: (urgency.get(change.path, len(urgency)), change.status == "removed"),
    )
    room, shown = min(_BASE_BYTES + _SOURCE_MULTIPLE * source_bytes, _MAX_BYTES), []
    for change in ordered[:_MAX_PARTS]:
        patch = change.patch
        if patch and not patch[0].startswith("@@"):
            shown.append(ShownChange(change, 0, 0, [], 0, patch[0]))
            continue
        rows = []
        for row in _rows(patch[:_MAX_LINES_IN_PART]):
            if (size := len(row.html.encode()) + _ROW_BYTES) > room:
                break
            rows.append(row)
            room -= size
        signs = [line[0] for line in patch]
        unshown = len(patch) - len(rows)
        shown.append(ShownChange(change, signs.count("+"), signs.count("-"), rows, unshown))
    return shown


def _first_mentions(facts: list[Fact]) -> dict[str, int]:
    """Number the paths in the order in which the facts first name them."""
    return {path: rank for rank, path in enumerate(dict.fromkeys(fact.path for fact in facts))}


def _rows(patch: list[str]) -> Iterator[DiffRow]:
    old = new = 0
    for line, counterpart in zip(patch, _counterparts(patch), strict=True):
        if header := _HUNK_HEADER.fullmatch(line):
            old, new = int(header[1]), int(header[2])
            yield DiffRow("@", None, None, escape(line))
            continue
        sign = line[0]
        html = _line_html(line[1:], counterpart)
        yield DiffRow(sign, None if sign == "+" else old, None if sign == "-" else new, html)
        old, new = old + (sign != "+"), new + (sign != "-")


def _counterparts(patch: list[str]) -> Iterator[str]:
    """Yield for each line the text that it replaces or is replaced by, or "" if that is unclear.

    Lines are paired only where as many were added as were removed.
    """
    for is_changed, group in groupby(patch, key=lambda line: line[0] in "+-"):
        lines = list(group)
        removed = [line[1:] for line in lines if line[0] == "-"]
        added = [line[1:] for line in lines if line[0] == "+"]
        yield from (
            added + removed if is_changed and len(added) == len(removed) else [""] * len(lines)
        )


def _line_html(text: str, counterpart: str) -> Markup:
    """Return a line with its hidden characters marked, or else the words that `counterpart` lacks."""
    pieces = split_at_hidden(text)
    marked = Markup('<span class="cx-hidden">{}</span>')
    if len(pieces) == 1 and counterpart:
        pieces, marked = _split_at_change(text, counterpart), Markup("<b>{}</b>")
    return Markup().join(
        marked.format(piece) if index % 2 else escape(visible(piece))
        for index, piece in enumerate(pieces)
    )


def _split_at_change(text: str, other: str) -> list[str]:
    """Return the start that both lines share, the middle of `text`, and the end that both share."""
    words, other_words = _WORD_BOUNDARY.split(text), _WORD_BOUNDARY.split(other)
    head = _shared_start(words, other_words)
    end = len(words) - _shared_start(words[head:][::-1], other_words[head:][::-1])
    start, middle, rest = map("".join, (words[:head], words[head:end], words[end:]))
    return [start, visible(middle), rest] if middle and (start + rest).strip() else [text]


def _shared_start(first: list[str], second: list[str]) -> int:
    """Return how many items at the start of both lists are equal."""
    shorter = min(len(first), len(second))
    return next((index for index in range(shorter) if first[index] != second[index]), shorter)
