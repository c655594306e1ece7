"""The few graph algorithms that the kinds share. None recurses, so depth is no concern."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def adjacency(edges: Iterable[tuple[N, N]]) -> dict[N, list[N]]:
    successors: dict[N, list[N]] = defaultdict(list)
    for source, target in edges:
        successors[source].append(target)
    return dict(successors)


def reachable(starts: Iterable[N], successors: Mapping[N, Iterable[N]]) -> set[N]:
    seen = set(starts)
    stack = list(seen)
    while stack:
        for target in successors.get(stack.pop(), ()):
            if target not in seen:
                seen.add(target)
                stack.append(target)
    return seen


def find_cycle(successors: Mapping[N, Iterable[N]]) -> list[N] | None:
    """Some cycle, in the edges' direction, with its first node repeated at the end."""
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as found:
        return list(reversed(found.args[1]))
    return None
