"""Choose which moves of a workflow to explore, so that parallel branches don't multiply its states.

This is partial-order reduction. The order in which parallel branches move seldom matters, so in most
states it is enough to explore one move, in all the ways in which it can fire. The others stay
possible, and are explored later. A move may be explored alone if that can't hide a failure:

1. It is not a stop event, which would remove the other tokens.
2. It is not the first approval, while something else could happen without one.
3. It doesn't keep a loop going that has no way out, which would put off the others for ever.
4. No edge that it takes a token from can get a second token first.

Every failure that the whole graph has is then found, up to the first duplicate token. One thing is
lost: a run may do more tasks before a stop event than it has to.
"""

from collections import deque
from collections.abc import Iterable, Iterator

from cartex.core.artifacts.plan.dag import bit_positions
from cartex.core.artifacts.workflow.model import Task
from cartex.core.artifacts.workflow.token_game import Move, State, TokenGame, kind_of
from cartex.core.base.digraph import components


class MoveChooser:
    """Applies the four rules to the states of one token game."""

    def __init__(self, game: TokenGame) -> None:
        self._game = game
        nodes = game.nodes.values()
        tasks = [node for node in nodes if isinstance(node, Task)]
        self._into_stops = self._edges_into(node.id for node in nodes if kind_of(node) == "stop")
        self._into_approvals = self._edges_into(t.id for t in tasks if t.approval == "always")
        self._into_endless_loops = self._edges_into(self._heads_of_endless_loops())
        self._nearest_inputs: dict[str, dict[int, int]] = {}

    def moves(self, state: State, newest: int) -> Iterable[Move]:
        """Return one move that may be explored alone, or else all the moves.

        The tokens in `newest` are tried first. One branch is then followed to its end before the
        next begins, so that the alternatives inside it meet again in the same state.
        """
        game, tokens = self._game, state.tokens
        candidates = tokens & ~self._into_stops  # Rule 1.
        if not state.approved:
            others = candidates & ~self._into_approvals
            if next(game.moves(tokens, others), None):
                candidates = others  # Rule 2.
        candidates &= ~self._into_endless_loops  # Rule 3.
        for edges in (candidates & newest, candidates & ~newest):
            for move in game.moves(tokens, edges):
                if not self._may_get_second_token(move, tokens):  # Rule 4.
                    return [move]
        return game.moves(tokens)

    def _edges_into(self, nodes: Iterable[str]) -> int:
        return sum(self._game.incoming[name] for name in nodes)

    def _may_get_second_token(self, move: Move, tokens: int) -> bool:
        """Search backwards from the move's edges for another token that may reach one of them."""
        game = self._game
        if tokens == move.consumed:
            return False
        pending = list(bit_positions(move.consumed))
        first_edge, visited = pending[0], {""}  # The edge into the start node has "" as its source.
        while pending:
            source = game.sources[pending.pop()]
            if source not in visited:
                visited.add(source)
                needed = self._edges_that_feed(source, move, first_edge, tokens) & ~move.consumed
                if needed & tokens:
                    return True
                pending += bit_positions(needed)
        return False

    def _edges_that_feed(self, name: str, move: Move, move_edge: int, tokens: int) -> int:
        """Return edges of which one must hold a token for this node to fire before `move` does."""
        incoming, kind = self._game.incoming[name], kind_of(self._game.nodes[name])
        if kind not in ("parallel", "inclusive") or incoming.bit_count() == 1:
            return incoming
        if incoming & move.consumed:
            return 0
        # A join waits for the branch that the move is on, so only that branch has to be searched.
        awaited = self._nearest_input(name).get(move_edge, 0) & ~tokens
        if not awaited and kind == "parallel":
            empty = incoming & ~tokens
            awaited = empty & -empty
        return awaited or incoming

    def _nearest_input(self, join: str) -> dict[int, int]:
        """Map each edge that leads to `join` to the first of its incoming edges that it reaches."""
        if join not in self._nearest_inputs:
            game = self._game
            nearest = {edge: 1 << edge for edge in bit_positions(game.incoming[join])}
            queue, visited = deque(nearest), {"", join}
            while queue:
                edge = queue.popleft()
                if (source := game.sources[edge]) not in visited:
                    visited.add(source)
                    earlier = list(bit_positions(game.incoming[source]))
                    nearest |= dict.fromkeys(earlier, nearest[edge])
                    queue += earlier
            self._nearest_inputs[join] = nearest
        return self._nearest_inputs[join]

    def _heads_of_endless_loops(self) -> set[str]:
        """Return at least one node of every cycle that its conditions give no way out of."""
        game = self._game
        successors: dict[str, list[str]] = {name: [] for name in ("", *game.nodes)}
        for edge, source in enumerate(game.sources):
            successors[source].append(game.target_of[edge])
        component = components(successors)
        endless = sum(
            1 << edge
            for edge, source in enumerate(game.sources)
            if component[source] == component[game.target_of[edge]]
        )
        pending = game.targets(endless)
        while pending:
            name = pending.pop()
            entries = game.incoming[name] & endless
            if entries and any(not produced & endless for produced in game.can_produce[name]):
                endless ^= entries
                pending += (game.sources[edge] for edge in bit_positions(entries))
        position = {name: number for number, name in enumerate(_breadth_first(successors))}
        return {
            game.target_of[edge]
            for edge in bit_positions(endless)
            if position[game.target_of[edge]] <= position[game.sources[edge]]
        }


def _breadth_first(successors: dict[str, list[str]]) -> Iterator[str]:
    queue, visited = deque([""]), {""}
    while queue:
        yield (name := queue.popleft())
        unvisited = [other for other in successors[name] if other not in visited]
        visited.update(unvisited)
        queue += dict.fromkeys(unvisited)
