"""The few graph algorithms that the kinds share. None recurses, so depth is no concern."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
V = TypeVar("V")


def adjacency(edges: Iterable[tuple[N, V]]) -> dict[N, list[V]]:
    successors: dict[N, list[V]] = defaultdict(list)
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


def components(successors: Mapping[N, Iterable[N]]) -> dict[N, int]:
    """A number for each node. Two nodes share one exactly if each can reach the other."""
    finished: list[N] = []
    seen: set[N] = set()
    for root in successors:
        stack = [] if root in seen else [(root, iter(successors[root]))]
        seen.add(root)
        while stack:
            for target in stack[-1][1]:
                if target not in seen:
                    seen.add(target)
                    stack.append((target, iter(successors.get(target, ()))))
                    break
            else:
                finished.append(stack.pop()[0])
    backwards = adjacency(
        (target, source) for source in successors for target in successors[source]
    )
    group: dict[N, int] = {}
    for number, root in enumerate(reversed(finished)):
        pending = [root]
        while pending:
            if (node := pending.pop()) not in group:
                group[node] = number
                pending += backwards.get(node, ())
    return group


def find_cycle(successors: Mapping[N, Iterable[N]]) -> list[N] | None:
    """Some cycle, in the edges' direction, with its first node repeated at the end."""
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as found:
        return list(reversed(found.args[1]))
    return None
