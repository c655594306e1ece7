"""Lay out boxes and arrows in rows, and return the diagram as SVG text.

Plans, workflows and agent graphs are drawn this way, both when a site is built and in the browser.
All text is escaped, and the site's CSS supplies the colours and fonts. This module does no I/O.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape
from itertools import pairwise

from cartex.core.base.digraph import adjacency
from cartex.core.base.messages import printable

# These sizes are in pixels.
_WIDTH, _HEIGHT = 168, 48  # Of a box.
_LANE_WIDTH = 16  # The width that a row keeps free for an unlabelled arrow that crosses it.
_GAP = 20  # Between neighbours in a row.
_ROW_HEIGHT = 104  # From the top of one row to the top of the next.
_MARGIN = 12
_CHAR_WIDTH, _LINE_HEIGHT = 6, 13  # About the size of one character of a label.

_MAX_BOXES, _MAX_ARROWS = 150, 400
_MAX_LABEL_COLUMNS = 28


@dataclass(frozen=True, slots=True)
class Box:
    """A node of a diagram. It shows its id, with the caption below."""

    id: str
    caption: str = ""
    style: str = "plain"
    """One of plain, round, branch, danger and guard. It sets the shape and the CSS class."""


@dataclass(frozen=True, slots=True)
class Arrow:
    """An edge of a diagram, from the id of one box to that of another."""

    source: str
    target: str
    label: str = ""


Slot = str | tuple[int, int]
"""A place in a row: a box's id, or (arrow number, row) where a long arrow crosses that row."""
Point = tuple[int, int]


def draw(title: str, boxes: list[Box], arrows: list[Arrow]) -> str | None:
    """Return the SVG, or None if there are no boxes, or too many boxes or arrows to read.

    An arrow to or from an unknown box is left out.
    """
    known = {box.id for box in boxes}
    arrows = [arrow for arrow in arrows if arrow.source in known and arrow.target in known]
    if not boxes or len(boxes) > _MAX_BOXES or len(arrows) > _MAX_ARROWS:
        return None
    row_of_box = _assign_rows([box.id for box in boxes], arrows)
    routes = [_slots_on_route(number, arrow, row_of_box) for number, arrow in enumerate(arrows)]
    centres, width = _position_slots(row_of_box, routes, arrows)
    height = max(row_of_box.values()) * _ROW_HEIGHT + _HEIGHT + 2 * _MARGIN
    placed_arrows = [
        (arrow, route[0] == arrow.target, _arrow_points(arrow, route, centres, arrows))
        for arrow, route in zip(arrows, routes, strict=True)
    ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" class="cx-diagram" role="img" '
        f'aria-label="{_svg_text(title)}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        + "".join(_arrow_svg(points, points_up) for _, points_up, points in placed_arrows)
        + "".join(_box_svg(box, *centres[box.id]) for box in boxes)
        + "".join(_labels_svg([(arrow.label, points) for arrow, _, points in placed_arrows], width))
        + "</svg>"
    )


def _assign_rows(ids: list[str], arrows: list[Arrow]) -> dict[str, int]:
    """Return each box's row, which is below those of all the boxes that lead to it.

    A depth-first search finds the arrows that close a loop. They are ignored here, and point
    upwards.
    """
    successors = adjacency((arrow.source, arrow.target) for arrow in arrows)
    finished: list[str] = []
    seen: set[str] = set()
    for root in ids:
        stack = [] if root in seen else [root]
        seen.add(root)
        while stack:
            unseen = (target for target in successors.get(stack[-1], ()) if target not in seen)
            if (target := next(unseen, None)) is None:
                finished.append(stack.pop())
            else:
                seen.add(target)
                stack.append(target)
    row_of_box = dict.fromkeys(ids, 0)
    for position, source in reversed(list(enumerate(finished))):
        for target in set(successors.get(source, ())).intersection(finished[:position]):
            row_of_box[target] = max(row_of_box[target], row_of_box[source] + 1)
    return row_of_box


def _slots_on_route(number: int, arrow: Arrow, row_of_box: dict[str, int]) -> list[Slot]:
    """Return the slots that an arrow passes, from top to bottom, whichever way it points."""
    upper, lower = sorted((arrow.source, arrow.target), key=row_of_box.__getitem__)
    return [
        upper,
        *((number, row) for row in range(row_of_box[upper] + 1, row_of_box[lower])),
        lower,
    ]


def _position_slots(
    row_of_box: dict[str, int], routes: list[list[Slot]], arrows: list[Arrow]
) -> tuple[dict[Slot, Point], int]:
    """Return the centre of each slot, and the width of the diagram.

    To reduce crossings, each row is ordered by the mean position of its slots' neighbours above.
    """
    row_of_crossing: dict[Slot, int] = {
        slot: slot[1] for route in routes for slot in route if isinstance(slot, tuple)
    }
    rows = adjacency((row, slot) for slot, row in (*row_of_box.items(), *row_of_crossing.items()))
    upper_neighbours = adjacency(
        (lower, upper) for route in routes for upper, lower in pairwise(route) if upper != lower
    )

    def slot_width(slot: Slot) -> int:
        return (_WIDTH if isinstance(slot, str) or arrows[slot[0]].label else _LANE_WIDTH) + _GAP

    width = max(sum(map(slot_width, slots)) for slots in rows.values()) + 2 * _MARGIN
    centres: dict[Slot, Point] = {}
    for row, slots in sorted(rows.items()):
        preferred_x: dict[Slot, float] = dict.fromkeys(slots, width)
        for slot in slots:
            if neighbours := upper_neighbours.get(slot):
                preferred_x[slot] = sum(centres[upper][0] for upper in neighbours) / len(neighbours)
        left = (width - sum(map(slot_width, slots))) // 2
        for slot in sorted(slots, key=preferred_x.__getitem__):
            centres[slot] = (
                left + slot_width(slot) // 2,
                _MARGIN + row * _ROW_HEIGHT + _HEIGHT // 2,
            )
            left += slot_width(slot)
    return centres, width


def _arrow_points(
    arrow: Arrow, route: list[Slot], centres: dict[Slot, Point], arrows: list[Arrow]
) -> list[Point]:
    """Return the points that an arrow passes, moved aside from others between the same boxes."""
    if arrow.source == arrow.target:
        return [centres[arrow.source]]
    parallel = [
        other for other in arrows if {other.source, other.target} == {arrow.source, arrow.target}
    ]
    position = next(index for index, other in enumerate(parallel) if other is arrow)
    shift = round((position - (len(parallel) - 1) / 2) * min(72, (_WIDTH - 24) / len(parallel)))
    points = []
    for slot in route:
        x, y = centres[slot]
        points.append((x + shift if isinstance(slot, str) else x, y))  # Only the two ends move.
    return points


def _arrow_svg(points: list[Point], points_up: bool) -> str:
    """Return the SVG of an arrow. An arrow with one point is a loop from a box to itself."""
    if len(points) == 1:
        ((x, y),) = points
        return f'<path class="cx-edge" d="M{x + _WIDTH // 2} {y - 12}c26 -8 26 32 0 24"/>'
    half = _HEIGHT // 2
    path = f"M{points[0][0]} {points[0][1] + half}"
    for (x1, y1), (x2, y2) in pairwise(points):
        middle = (y1 + y2) // 2
        path += f"V{y1 + half}C{x1} {middle} {x2} {middle} {x2} {y2 - half}"
    (x, y), head_length = (points[0], 9) if points_up else (points[-1], -9)
    head = f'<path class="cx-head" d="M{x} {y + half if points_up else y - half}l-5 {head_length}h10z"/>'
    classes = "cx-edge cx-back" if points_up else "cx-edge"
    return f'<path class="{classes}" d="{path}"/>{head}'


def _label_positions(points: list[Point]) -> list[Point]:
    """Return the places where an arrow's label may go, the best first.

    A slanting arrow prefers its lower end, because branches are furthest apart there.
    """
    (x1, y1), (x2, y2) = points[:2]
    if len(points) > 2:
        return points[1:-1]  # The rows that it crosses have kept room for the label.
    y = (y1 + y2) // 2 - 2
    low, middle, high = (x2, y + _LINE_HEIGHT), ((x1 + x2) // 2, y), (x1, y - _LINE_HEIGHT)
    return [middle, high, low] if x1 == x2 else [low, high, middle]


def _labels_svg(labelled: list[tuple[str, list[Point]]], width: int) -> Iterator[str]:
    """Yield the SVG of each label, placed where it overlaps the earlier labels least."""
    placed_by_y: dict[int, list[tuple[int, int]]] = {}
    for label, points in labelled:
        if not label or len(points) == 1:
            continue
        shown = _svg_text(label, _MAX_LABEL_COLUMNS)
        half_width = sum(map(_columns, unescape(shown))) * _CHAR_WIDTH // 2
        candidates = [
            (min(max(x, half_width), width - half_width), y) for x, y in _label_positions(points)
        ]
        overlaps = [
            sum(
                max(0, half_width + other_half_width - abs(x - centre))
                for centre, other_half_width in placed_by_y.get(y, ())
            )
            for x, y in candidates
        ]
        x, y = candidates[overlaps.index(min(overlaps))]
        placed_by_y.setdefault(y, []).append((x, half_width))
        tooltip = f"<title>{_svg_text(label)}</title>"
        yield f'<text class="cx-label" x="{x}" y="{y + 4}">{tooltip}{shown}</text>'


def _box_svg(box: Box, x: int, y: int) -> str:
    left, top, half = x - _WIDTH // 2, y - _HEIGHT // 2, _HEIGHT // 2
    radius = half if box.style == "round" else 6
    shape = f'<rect x="{left}" y="{top}" width="{_WIDTH}" height="{_HEIGHT}" rx="{radius}"/>'
    if box.style == "branch":
        shape = (
            f'<path d="M{left} {y}l18 -{half}h{_WIDTH - 36}l18 {half}l-18 {half}h-{_WIDTH - 36}z"/>'
        )
    caption = (
        f'<text class="cx-caption" x="{x}" y="{y + 15}">{_svg_text(box.caption, 27)}</text>'
        if box.caption
        else ""
    )
    return (
        f'<g class="cx-node cx-{box.style}" data-node="{escape(box.id)}">'
        f"<title>{_svg_text(f'{box.id} {box.caption}')}</title>"
        f'{shape}<text x="{x}" y="{y + (-3 if box.caption else 5)}">{_svg_text(box.id, 21)}</text>{caption}</g>'
    )


def _columns(char: str) -> int:
    """Return a character's approximate width. East Asian characters and emoji count double."""
    return 2 if char > "\u2e7f" else 1


def _svg_text(text: str, columns_left: float = math.inf) -> str:
    """Escape `text` for SVG, and cut it to the width of so many narrow characters."""
    shown = ""
    for char in printable(text[:400]):
        columns_left -= _columns(char)
        if columns_left < 0:
            return escape(shown[:-1]) + "…"
        shown += char
    return escape(shown)
