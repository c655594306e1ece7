"""A workflow's token game. A state is the set of edges that hold a token, and an approved bit."""

from collections.abc import Iterator
from dataclasses import dataclass

from cartex.core.artifacts.workflow.choices import truth_sets
from cartex.core.artifacts.workflow.model import EventNode, Gateway, Node, Task, Workflow
from cartex.core.base.digraph import adjacency, reachable

State = tuple[int, bool]
"""Bit 0 is an imaginary edge into the start, and bit n + 1 is the workflow's edge n."""
START: State = (1, False)


@dataclass(frozen=True, slots=True)
class Firing:
    node: Node
    given: int
    state: State
    doubled: int
    """The edges that would get a second token."""
    is_dead_end: bool
    """It found all its edges false."""


class Game:
    def __init__(self, workflow: Workflow, budget: int) -> None:
        self.ends = [("", workflow.start), *((edge.source, edge.target) for edge in workflow.edges)]
        self._nodes = {node.id: node for node in workflow.nodes}
        self._incoming = adjacency((target, number) for number, (_, target) in enumerate(self.ends))
        outgoing = adjacency((source, number) for number, (source, _) in enumerate(self.ends))
        types: dict[str, str] = {variable.name: variable.type for variable in workflow.variables}
        self.is_exact = True
        """False if some node's conditions had too many cases to try."""
        self._gives: dict[str, list[int]] = {}
        for node in workflow.nodes:
            edges = outgoing.get(node.id, [])
            is_parallel = _kind(node) == "parallel"
            cases = truth_sets(
                [None if is_parallel else workflow.edges[n - 1].when for n in edges], types, budget
            )
            self.is_exact &= cases is not None
            true_edges = [
                [1 << n for n, holds in zip(edges, case, strict=True) if holds]
                for case in cases or ()
            ]
            if _kind(node) == "exclusive":
                self._gives[node.id] = sorted({bit for bits in true_edges for bit in bits or [0]})
            else:
                self._gives[node.id] = [sum(bits) for bits in true_edges]
        self._feeders = {
            number: self._upstream(number, node.id)
            for node in workflow.nodes
            if _kind(node) == "inclusive"
            for number in self._incoming[node.id]
        }

    def _upstream(self, edge: int, gateway: str) -> int:
        """The edges from which a token can reach `edge` without crossing `gateway`."""
        before = {
            n: self._incoming.get(source, [])
            for n, (source, _) in enumerate(self.ends)
            if source != gateway
        }
        return sum(1 << number for number in reachable([edge], before))

    def marked(self, tokens: int) -> list[int]:
        return [number for number, digit in enumerate(bin(tokens)[:1:-1]) if digit == "1"]

    def firings(self, state: State) -> Iterator[Firing]:
        tokens, approved = state
        for name, present in adjacency((self.ends[n][1], n) for n in self.marked(tokens)).items():
            node = self._nodes[name]
            now_approved = approved or (isinstance(node, Task) and node.approval == "always")
            for taken in self._takes(node, present, tokens):
                left = 0 if _kind(node) == "stop" else tokens ^ taken
                for given in self._gives[name]:
                    is_dead_end = not given and _kind(node) not in ("end", "stop")
                    yield Firing(
                        node, given, (left | given, now_approved), left & given, is_dead_end
                    )

    def _takes(self, node: Node, present: list[int], tokens: int) -> list[int]:
        singles = [1 << number for number in present]
        if _kind(node) not in ("parallel", "inclusive"):
            return singles
        empty = [number for number in self._incoming[node.id] if number not in present]
        must_wait = (
            empty if _kind(node) == "parallel" else [n for n in empty if self._feeders[n] & tokens]
        )
        return [] if must_wait else [sum(singles)]


def _kind(node: Node) -> str:
    if isinstance(node, Gateway):
        return node.gateway
    return node.event if isinstance(node, EventNode) else "task"
