"""Define what can happen next in a workflow, as a token game like that of a Petri net.

Tokens on the edges mark where a run has got to. A node fires by consuming tokens from its incoming
edges and producing tokens on its outgoing ones. This is a model: no task is really run.

Edge 0 is an imaginary edge into the start node, and edge n + 1 is the workflow's edge n. A set of
edges is an integer bitset.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cartex.core.artifacts.plan.dag import bit_positions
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


class Move(NamedTuple):
    """A node that can fire, with the tokens that it would consume."""

    node: Node
    consumed: int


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
        self.sources = ["", *(edge.source for edge in workflow.edges)]
        self.target_of = [workflow.start, *(edge.target for edge in workflow.edges)]
        self.nodes = {node.id: node for node in workflow.nodes}
        self._incoming = adjacency((target, edge) for edge, target in enumerate(self.target_of))
        self.incoming = {
            name: sum(1 << edge for edge in edges) for name, edges in self._incoming.items()
        }
        """The set of edges that lead to each node."""
        outgoing = adjacency((source, edge) for edge, source in enumerate(self.sources))
        types: dict[str, str] = {variable.name: variable.type for variable in workflow.variables}
        self.is_exact = True
        """False if some node's conditions had too many cases to try."""
        self.can_produce: dict[str, list[int]] = {}
        """For each node, the alternative sets of edges on which it can put tokens."""
        for node in workflow.nodes:
            edges = outgoing.get(node.id, [])
            is_parallel = kind_of(node) == "parallel"  # A parallel gateway ignores conditions.
            conditions = [None if is_parallel else workflow.edges[edge - 1].when for edge in edges]
            cases = possible_truth_values(conditions, types, budget)
            if cases is None:
                self.is_exact = False
            true_edges_by_case = [
                [1 << edge for edge, is_true in zip(edges, case, strict=True) if is_true]
                for case in cases or ()
            ]
            if kind_of(node) == "exclusive":  # It takes any one true edge, or none if none is true.
                choices = {bit for bits in true_edges_by_case for bit in bits or [0]}
                self.can_produce[node.id] = sorted(choices)
            else:
                self.can_produce[node.id] = [sum(bits) for bits in true_edges_by_case]
        self._upstream: dict[int, int] = {}
        for node in workflow.nodes:
            if kind_of(node) == "inclusive" and len(self._incoming[node.id]) > 1:
                self._upstream |= self._edges_that_can_reach(node.id)

    def _edges_that_can_reach(self, gateway: str) -> dict[int, int]:
        """For each edge into `gateway`, return those from which a token can reach it directly.

        Directly means without crossing the gateway.
        """
        predecessors = {
            other: self._incoming.get(source, [])
            for other, source in enumerate(self.sources)
            if source != gateway
        }
        return {
            edge: sum(1 << other for other in reachable([edge], predecessors))
            for edge in self._incoming[gateway]
        }

    def targets(self, edges: int) -> list[str]:
        """Return the id of the node that each of these edges leads to."""
        return [self.target_of[edge] for edge in bit_positions(edges)]

    def moves(self, tokens: int, among: int | None = None) -> Iterator[Move]:
        """Yield the moves that these tokens allow, or only those that consume one of `among`."""
        untried = tokens if among is None else among
        while untried:
            node = self.nodes[self.target_of[next(bit_positions(untried))]]
            incoming = self.incoming[node.id]
            if kind_of(node) not in ("parallel", "inclusive"):
                yield from (Move(node, 1 << edge) for edge in bit_positions(untried & incoming))
            elif not self._must_wait(node, tokens):
                yield Move(node, tokens & incoming)
            untried &= ~incoming

    def _must_wait(self, join: Node, tokens: int) -> bool:
        """A parallel join waits for every empty edge, and an inclusive one for any still in reach."""
        empty = self.incoming[join.id] & ~tokens
        if kind_of(join) == "parallel":
            return bool(empty)
        return any(self._upstream[edge] & tokens for edge in bit_positions(empty))

    def firings(self, state: State, moves: Iterable[Move]) -> Iterator[Firing]:
        """Yield every way in which any of these moves can fire in `state`."""
        for node, consumed in moves:
            kind = kind_of(node)
            approved = state.approved or (isinstance(node, Task) and node.approval == "always")
            remaining = 0 if kind == "stop" else state.tokens ^ consumed
            for produced in self.can_produce[node.id]:
                next_state = State(remaining | produced, approved)
                is_dead_end = not produced and kind not in ("end", "stop")
                yield Firing(node, produced, next_state, remaining & produced, is_dead_end)


def kind_of(node: Node) -> str:
    """Return "task", or the type of the gateway or event, such as "parallel" or "stop"."""
    if isinstance(node, Gateway):
        return node.gateway
    return node.event if isinstance(node, EventNode) else "task"
