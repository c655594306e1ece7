"""A plan's dependencies, and ancestor sets as integer bitsets.

All the ancestor sets of 100,000 steps would fill more than a gigabyte. So only the steps in question
get a bit, a set is dropped after its last use, and if that is still too much, the bits are taken in
several sweeps.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from cartex.core.base.digraph import find_cycle, reachable

_MOST_LIVE_BITS = 8 * (200 << 20)
_NARROWEST_SWEEP = 1024


class Dag:
    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        self.parents = parents
        self.children: list[list[int]] = [[] for _ in parents]
        for child, own in enumerate(parents):
            for parent in own:
                self.children[parent].append(child)
        waiting = [len(own) for own in parents]
        self.order = [node for node, count in enumerate(waiting) if not count]
        """Topological. A step on or behind a cycle never begins, and is not in it."""
        for node in self.order:
            for child in self.children[node]:
                waiting[child] -= 1
                if not waiting[child]:
                    self.order.append(child)

    @cached_property
    def cycle(self) -> list[int]:
        """Some cycle, in which each step waits for the next; empty if there is none."""
        if len(self.order) == len(self.parents):
            return []
        blocked = sorted(set(range(len(self.parents))) - set(self.order))
        return (find_cycle({node: self.parents[node] for node in blocked}) or [])[:-1]

    @cached_property
    def solitary(self) -> set[int]:
        """The steps that are ordered with every other, and so never run beside one."""
        return _after_all_others(self.order, self.parents) & _after_all_others(
            self.order[::-1], self.children
        )

    def ancestors(self, nodes: Iterable[int]) -> list[int]:
        """The proper ancestors of any of `nodes`, in topological order."""
        found = reachable(
            (p for node in nodes for p in self.parents[node]), dict(enumerate(self.parents))
        )
        return [node for node in self.order if node in found]

    def upside_down(self) -> "Dag":
        """Its ancestors are this one's descendants, among the steps that can begin."""
        live = set(self.order)
        return Dag([[child for child in children if child in live] for children in self.children])

    def sweeps(self, owners: Sequence[int], extra_sets: int = 0) -> Iterator["Sweep"]:
        """Bit number `n` stands for something that belongs to the step `owners[n]`.

        `extra_sets` is how many sets of the same width the caller will keep.
        """
        width = len(owners)
        if width * (len(self.order) + extra_sets) > _MOST_LIVE_BITS:
            width = max(_NARROWEST_SWEEP, _MOST_LIVE_BITS // (self._most_live_sets() + extra_sets))
        for first in range(0, len(owners), width or 1):
            yield Sweep(self, first, owners[first : first + width])

    def _most_live_sets(self) -> int:
        uses, live, most = [len(children) for children in self.children], 0, 1
        for node in self.order:
            for parent in self.parents[node]:
                uses[parent] -= 1
                live -= not uses[parent]
            live += bool(uses[node])
            most = max(most, live)
        return most


def _after_all_others(order: list[int], parents: Sequence[Sequence[int]]) -> set[int]:
    """The steps that descend from every step before them in `order`."""
    found: set[int] = set()
    childless: set[int] = set()
    for node in order:
        childless.difference_update(parents[node])
        if not childless:
            found.add(node)
        childless.add(node)
    return found


@dataclass(frozen=True, slots=True)
class Sweep:
    dag: Dag
    first: int
    """The number that this sweep's lowest bit has among all the owners."""
    owners: Sequence[int]

    def bit(self, number: int) -> int:
        """The set that holds only `number`; empty if that belongs to another sweep."""
        return 1 << (number - self.first) if 0 <= number - self.first < len(self.owners) else 0

    def holds(self, mask: int, number: int) -> bool:
        """Quicker than `mask & bit(number)`: it reads only the bits from `number` up."""
        return number >= self.first and bool(mask >> (number - self.first) & 1)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """(step, the bits of its proper ancestors), in topological order."""
        own: dict[int, list[int]] = {}
        for position, owner in enumerate(self.owners):
            own.setdefault(owner, []).append(position)
        dag = self.dag
        uses, closed = [len(children) for children in dag.children], [0] * len(dag.parents)
        for node in dag.order:
            above = 0
            for parent in dag.parents[node]:
                above = above | closed[parent] if above else closed[parent]
                uses[parent] -= 1
                if not uses[parent]:
                    closed[parent] = 0
            yield node, above
            if uses[node]:
                for position in own.get(node, ()):
                    above |= 1 << position
                closed[node] = above


def bits(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def without(mask: int, others: int) -> int:
    """`mask & ~others`, which is slow on long integers because `~others` is negative."""
    common = mask & others
    return 0 if common == mask else mask ^ common
