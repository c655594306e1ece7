"""General algorithms on directed graphs, such as the steps of a plan or a workflow.

A graph is a mapping from each node to its successors. No function here recurses, so a long chain of
nodes can't overflow the stack.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
V = TypeVar("V")


def adjacency(edges: Iterable[tuple[N, V]]) -> dict[N, list[V]]:
    """Group pairs by their first item, in order. For edges, that gives each node's successors."""
    successors: dict[N, list[V]] = defaultdict(list)
    for source, target in edges:
        successors[source].append(target)
    return dict(successors)


def reachable(starts: Iterable[N], successors: Mapping[N, Iterable[N]]) -> set[N]:
    """Return the nodes that can be reached from any of `starts`, including those."""
    seen = set(starts)
    stack = list(seen)
    while stack:
        for target in successors.get(stack.pop(), ()):
            if target not in seen:
                seen.add(target)
                stack.append(target)
    return seen


def components(successors: Mapping[N, Iterable[N]]) -> dict[N, int]:
    """Number the strongly connected components, and return each node's number.

    Two nodes have the same number exactly if each can reach the other. This is Kosaraju's
    algorithm.
    """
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
    predecessors = adjacency(
        (target, source) for source in successors for target in successors[source]
    )
    component_of: dict[N, int] = {}
    for number, root in enumerate(reversed(finished)):
        pending = [root]
        while pending:
            if (node := pending.pop()) not in component_of:
                component_of[node] = number
                pending += predecessors.get(node, ())
    return component_of


def find_cycle(successors: Mapping[N, Iterable[N]]) -> list[N] | None:
    """Return one cycle, or None if there is none.

    The nodes are listed in the direction of the edges, and the first is repeated at the end.
    """
    try:
        TopologicalSorter(successors).prepare()
    except CycleError as cycle_error:
        return list(reversed(cycle_error.args[1]))
    return None
