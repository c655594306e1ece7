"""Layered diagrams as SVG, the same at build time and in the browser. CSS gives them their look."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape, unescape
from itertools import pairwise

from cartex.core.base.digraph import adjacency
from cartex.core.base.messages import printable

_WIDTH, _HEIGHT, _LANE, _GAP, _ROW, _MARGIN = 168, 48, 16, 20, 104, 12
_MOST_NODES, _MOST_EDGES = 150, 400
_LABEL_ROOM, _LETTER, _LINE = 28, 6, 13
"""A label's most characters, and about how wide and how high each is."""


@dataclass(frozen=True, slots=True)
class Box:
    id: str
    caption: str = ""
    style: str = "plain"
    """plain, round, branch, danger or guard."""


@dataclass(frozen=True, slots=True)
class Arrow:
    source: str
    target: str
    label: str = ""


Slot = str | tuple[int, int]
"""A box by its id, or the place where arrow number n crosses a row."""
Point = tuple[int, int]


def draw(title: str, boxes: list[Box], arrows: list[Arrow]) -> str | None:
    """None if there is nothing to draw, or more than anyone could read."""
    known = {box.id for box in boxes}
    arrows = [arrow for arrow in arrows if arrow.source in known and arrow.target in known]
    if not boxes or len(boxes) > _MOST_NODES or len(arrows) > _MOST_EDGES:
        return None
    rank = _ranks([box.id for box in boxes], arrows)
    routes = [_route(number, arrow, rank) for number, arrow in enumerate(arrows)]
    place, width = _places(rank, routes, arrows)
    height = max(rank.values()) * _ROW + _HEIGHT + 2 * _MARGIN
    courses = [
        (arrow, route[0] == arrow.target, _course(arrow, route, place, arrows))
        for arrow, route in zip(arrows, routes, strict=True)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="cx-diagram" role="img" aria-label="{_text(title)}" '
        f'width="{width}" height="{height}" viewBox="0 0 {width} {height}">'
        + "".join(_line(points, is_up) for _, is_up, points in courses)
        + "".join(_box(box, *place[box.id]) for box in boxes)
        + "".join(_labels([(arrow.label, points) for arrow, _, points in courses], width))
        + "</svg>"
    )


def _ranks(ids: list[str], arrows: list[Arrow]) -> dict[str, int]:
    """Each box lies below all that lead to it, except along the arrows that close a loop."""
    onward = adjacency((arrow.source, arrow.target) for arrow in arrows)
    finished: list[str] = []
    seen: set[str] = set()
    for root in ids:
        stack = [] if root in seen else [root]
        seen.add(root)
        while stack:
            if (
                target := next((t for t in onward.get(stack[-1], ()) if t not in seen), None)
            ) is None:
                finished.append(stack.pop())
            else:
                seen.add(target)
                stack.append(target)
    rank = dict.fromkeys(ids, 0)
    for position, source in reversed(list(enumerate(finished))):
        for target in set(onward.get(source, ())).intersection(finished[:position]):
            rank[target] = max(rank[target], rank[source] + 1)
    return rank


def _route(number: int, arrow: Arrow, rank: dict[str, int]) -> list[Slot]:
    """From the upper end to the lower, whichever way the arrow points."""
    upper, lower = sorted((arrow.source, arrow.target), key=rank.__getitem__)
    return [upper, *((number, row) for row in range(rank[upper] + 1, rank[lower])), lower]


def _places(
    rank: dict[str, int], routes: list[list[Slot]], arrows: list[Arrow]
) -> tuple[dict[Slot, Point], int]:
    """The centre of each slot. A row is ordered by where its slots' neighbours above lie."""
    row_of: dict[Slot, int] = {
        slot: slot[1] for route in routes for slot in route if isinstance(slot, tuple)
    }
    rows = adjacency((row, slot) for slot, row in (*rank.items(), *row_of.items()))
    above = adjacency(
        (lower, upper) for route in routes for upper, lower in pairwise(route) if upper != lower
    )

    def span(slot: Slot) -> int:
        return (_WIDTH if isinstance(slot, str) or arrows[slot[0]].label else _LANE) + _GAP

    width = max(sum(map(span, slots)) for slots in rows.values()) + 2 * _MARGIN
    place: dict[Slot, Point] = {}
    for row, slots in sorted(rows.items()):
        pull = {
            s: sum(place[u][0] for u in above[s]) / len(above[s]) if s in above else width
            for s in slots
        }
        left = (width - sum(map(span, slots))) // 2
        for slot in sorted(slots, key=pull.__getitem__):
            place[slot] = (left + span(slot) // 2, _MARGIN + row * _ROW + _HEIGHT // 2)
            left += span(slot)
    return place, width


def _course(
    arrow: Arrow, route: list[Slot], place: dict[Slot, Point], arrows: list[Arrow]
) -> list[Point]:
    """The points that an arrow passes, moved aside from others between the same two boxes."""
    if arrow.source == arrow.target:
        return [place[arrow.source]]
    twins = [
        other for other in arrows if {other.source, other.target} == {arrow.source, arrow.target}
    ]
    turn = next(index for index, other in enumerate(twins) if other is arrow)
    shift = round((turn - (len(twins) - 1) / 2) * min(72, (_WIDTH - 24) / len(twins)))
    return [(x + shift * isinstance(slot, str), y) for slot in route for x, y in [place[slot]]]


def _line(points: list[Point], is_up: bool) -> str:
    if len(points) == 1:
        ((x, y),) = points
        return f'<path class="cx-edge" d="M{x + _WIDTH // 2} {y - 12}c26 -8 26 32 0 24"/>'
    half = _HEIGHT // 2
    path = f"M{points[0][0]} {points[0][1] + half}"
    for (x1, y1), (x2, y2) in pairwise(points):
        middle = (y1 + y2) // 2
        path += f"V{y1 + half}C{x1} {middle} {x2} {middle} {x2} {y2 - half}"
    (x, y), back = (points[0], 9) if is_up else (points[-1], -9)
    head = f'<path class="cx-head" d="M{x} {y + half if is_up else y - half}l-5 {back}h10z"/>'
    return f'<path class="cx-edge{" cx-back" * is_up}" d="{path}"/>{head}'


def _spots(points: list[Point]) -> list[Point]:
    """Where an arrow's label may go, the best first. Branches are furthest apart where they end."""
    (x1, y1), (x2, y2) = points[:2]
    if len(points) > 2:
        return points[1:-1]  # It has a lane of its own.
    y = (y1 + y2) // 2 - 2
    low, middle, high = (x2, y + _LINE), ((x1 + x2) // 2, y), (x1, y - _LINE)
    return [middle, high, low] if x1 == x2 else [low, high, middle]


def _labels(labelled: list[tuple[str, list[Point]]], width: int) -> Iterator[str]:
    """Each goes where it covers the least of those before it."""
    taken: dict[int, list[tuple[int, int]]] = {}
    for label, points in labelled:
        if not label or len(points) == 1:
            continue
        shown = _text(label, _LABEL_ROOM)
        half = sum(map(_columns, unescape(shown))) * _LETTER // 2
        spots = [(min(max(x, half), width - half), y) for x, y in _spots(points)]
        covered = [
            sum(max(0, half + other - abs(x - centre)) for centre, other in taken.get(y, ()))
            for x, y in spots
        ]
        x, y = spots[covered.index(min(covered))]
        taken.setdefault(y, []).append((x, half))
        yield f'<text class="cx-label" x="{x}" y="{y + 4}"><title>{_text(label)}</title>{shown}</text>'


def _box(box: Box, x: int, y: int) -> str:
    left, top, half = x - _WIDTH // 2, y - _HEIGHT // 2, _HEIGHT // 2
    radius = half if box.style == "round" else 6
    shape = f'<rect x="{left}" y="{top}" width="{_WIDTH}" height="{_HEIGHT}" rx="{radius}"/>'
    if box.style == "branch":
        shape = (
            f'<path d="M{left} {y}l18 -{half}h{_WIDTH - 36}l18 {half}l-18 {half}h-{_WIDTH - 36}z"/>'
        )
    caption = (
        f'<text class="cx-caption" x="{x}" y="{y + 15}">{_text(box.caption, 27)}</text>'
        if box.caption
        else ""
    )
    return (
        f'<g class="cx-node cx-{box.style}" data-node="{escape(box.id)}">'
        f"<title>{_text(f'{box.id} {box.caption}')}</title>"
        f'{shape}<text x="{x}" y="{y + (-3 if box.caption else 5)}">{_text(box.id, 21)}</text>{caption}</g>'
    )


def _columns(char: str) -> int:
    return 2 if char > "\u2e7f" else 1


def _text(text: str, room: float = math.inf) -> str:
    """Escaped, and cut to so many narrow characters."""
    shown = ""
    for char in printable(text[:400]):
        room -= _columns(char)
        if room < 0:
            return escape(shown[:-1]) + "…"
        shown += char
    return escape(shown)
