"""Define what can happen next in a workflow, as a token game like that of a Petri net.

Tokens on the edges mark where a run has got to. A node fires by consuming tokens from its incoming
edges and producing tokens on its outgoing ones. This is a model: no task is really run.

Edge 0 is an imaginary edge into the start node, and edge n + 1 is the workflow's edge n. A set of
edges is an integer bitset.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cartex.core.artifacts.workflow.conditions import possible_truth_values
from cartex.core.artifacts.workflow.model import EventNode, Gateway, Node, Task, Workflow
from cartex.core.base.digraph import adjacency, reachable


class State(NamedTuple):
    """How far a run has got."""

    tokens: int
    """The edges that hold a token (the marking). A run has ended when there are none."""
    approved: bool
    """Whether a task with `approval: always` has fired."""


START = State(tokens=1, approved=False)


@dataclass(frozen=True, slots=True)
class Firing:
    """One way in which a node can fire."""

    node: Node
    produced: int
    """The edges on which it puts a token."""
    next_state: State
    duplicated: int
    """The edges that would get a second token."""
    is_dead_end: bool
    """True if it produced no token because all the conditions on its outgoing edges were false."""


class TokenGame:
    """The firing rules of one workflow, which must already have passed the structural rules."""

    def __init__(self, workflow: Workflow, budget: int) -> None:
        """`budget` limits the cases that are tried for the conditions of any one node."""
        self._sources = ["", *(edge.source for edge in workflow.edges)]
        self._targets = [workflow.start, *(edge.target for edge in workflow.edges)]
        self._nodes = {node.id: node for node in workflow.nodes}
        self._incoming = adjacency((target, edge) for edge, target in enumerate(self._targets))
        outgoing = adjacency((source, edge) for edge, source in enumerate(self._sources))
        types: dict[str, str] = {variable.name: variable.type for variable in workflow.variables}
        self.is_exact = True
        """False if some node's conditions had too many cases to try."""
        self._can_produce: dict[str, list[int]] = {}
        """For each node, the alternative sets of edges on which it can put tokens."""
        for node in workflow.nodes:
            edges = outgoing.get(node.id, [])
            is_parallel = _kind(node) == "parallel"  # A parallel gateway ignores conditions.
            conditions = [None if is_parallel else workflow.edges[edge - 1].when for edge in edges]
            cases = possible_truth_values(conditions, types, budget)
            if cases is None:
                self.is_exact = False
            true_edges_by_case = [
                [1 << edge for edge, is_true in zip(edges, case, strict=True) if is_true]
                for case in cases or ()
            ]
            if _kind(node) == "exclusive":  # It takes any one true edge, or none if none is true.
                choices = {bit for bits in true_edges_by_case for bit in bits or [0]}
                self._can_produce[node.id] = sorted(choices)
            else:
                self._can_produce[node.id] = [sum(bits) for bits in true_edges_by_case]
        self._upstream = {
            edge: self._edges_that_can_reach(edge, node.id)
            for node in workflow.nodes
            if _kind(node) == "inclusive"
            for edge in self._incoming[node.id]
        }

    def _edges_that_can_reach(self, edge: int, gateway: str) -> int:
        """Return the edges from which a token can reach `edge` without crossing `gateway`."""
        predecessors = {
            other: self._incoming.get(source, [])
            for other, source in enumerate(self._sources)
            if source != gateway
        }
        return sum(1 << other for other in reachable([edge], predecessors))

    def targets(self, edges: int) -> list[str]:
        """Return the id of the node that each of these edges leads to."""
        return [self._targets[edge] for edge in _edge_numbers(edges)]

    def firings(self, state: State) -> Iterator[Firing]:
        """Yield every way in which any node can fire in `state`."""
        tokens = state.tokens
        marked_by_node = adjacency((self._targets[edge], edge) for edge in _edge_numbers(tokens))
        for name, marked in marked_by_node.items():
            node = self._nodes[name]
            kind = _kind(node)
            approved = state.approved or (isinstance(node, Task) and node.approval == "always")
            for consumed in self._can_consume(node, marked, tokens):
                remaining = 0 if kind == "stop" else tokens ^ consumed
                for produced in self._can_produce[name]:
                    next_state = State(remaining | produced, approved)
                    duplicated = remaining & produced
                    is_dead_end = not produced and kind not in ("end", "stop")
                    yield Firing(node, produced, next_state, duplicated, is_dead_end)

    def _can_consume(self, node: Node, marked: list[int], tokens: int) -> list[int]:
        """Return the alternative sets of tokens that `node` can consume, or [] if it must wait.

        `marked` lists the node's incoming edges that hold a token.
        """
        single_tokens = [1 << edge for edge in marked]
        if _kind(node) not in ("parallel", "inclusive"):
            return single_tokens
        # A parallel join waits for every empty edge, and an inclusive join only for those that
        # some token can still reach.
        awaited = [edge for edge in self._incoming[node.id] if edge not in marked]
        if _kind(node) == "inclusive":
            awaited = [edge for edge in awaited if self._upstream[edge] & tokens]
        return [] if awaited else [sum(single_tokens)]


def _edge_numbers(edges: int) -> list[int]:
    lowest_bit_first = f"{edges:b}"[::-1]
    return [edge for edge, digit in enumerate(lowest_bit_first) if digit == "1"]


def _kind(node: Node) -> str:
    """Return "task", or the type of the gateway or event, such as "parallel" or "stop"."""
    if isinstance(node, Gateway):
        return node.gateway
    return node.event if isinstance(node, EventNode) else "task"
