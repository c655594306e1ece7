"""The dependency graph of a plan's steps: its topological order, its cycles and its ancestor sets.

A step is identified by its index in the plan, and its parents are the steps that it waits for. Two
steps are ordered if one is an ancestor of the other.

Ancestor sets (the transitive closure) are bitsets, stored as integers. For 100,000 steps they would
fill more than a gigabyte. So only the steps that the caller asks about get a bit, and each set is
freed after its last use. If that still needs too much memory, the bits are divided among several
sweeps, each of which is one pass over the graph.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from cartex.core.base.digraph import find_cycle, reachable

_MOST_LIVE_BITS = 8 * (200 << 20)  # The bitsets in memory at one time should fit in 200 MiB.
_NARROWEST_SWEEP = 1024  # A sweep may always use this many bits, so that there aren't too many.


class Dag:
    """A dependency graph. It should be acyclic, but a faulty plan's is not: see `cycle`."""

    def __init__(self, parents: Sequence[Sequence[int]]) -> None:
        """Index the children of each step, and sort the steps with Kahn's algorithm."""
        self.parents = parents
        self.children: list[list[int]] = [[] for _ in parents]
        for child, its_parents in enumerate(parents):
            for parent in its_parents:
                self.children[parent].append(child)
        in_degree = [len(its_parents) for its_parents in parents]
        self.order = [step for step, degree in enumerate(in_degree) if not degree]
        """The steps in topological order. One in or after a cycle never begins, and is left out."""
        for step in self.order:
            for child in self.children[step]:
                in_degree[child] -= 1
                if not in_degree[child]:
                    self.order.append(child)

    @cached_property
    def cycle(self) -> list[int]:
        """Return one cycle, in which each step waits for the next, or [] if there is none."""
        if len(self.order) == len(self.parents):
            return []
        blocked = sorted(set(range(len(self.parents))) - set(self.order))
        cycle = find_cycle({step: self.parents[step] for step in blocked})
        return cycle[:-1] if cycle else []  # `find_cycle` repeats the first step at the end.

    @cached_property
    def ordered_with_all(self) -> set[int]:
        """Return the steps that are ordered with every other step, and so always run alone."""
        after_all_earlier = _descendants_of_all_earlier(self.order, self.parents)
        before_all_later = _descendants_of_all_earlier(self.order[::-1], self.children)
        return after_all_earlier & before_all_later

    def ancestors(self, steps: Iterable[int]) -> list[int]:
        """Return the proper ancestors of any of `steps`, in topological order."""
        parents = (parent for step in steps for parent in self.parents[step])
        ancestors = reachable(parents, dict(enumerate(self.parents)))
        return [step for step in self.order if step in ancestors]

    def transposed(self) -> "Dag":
        """Return the graph with its edges reversed, keeping those between steps that can begin."""
        can_begin = set(self.order)
        return Dag(
            [[child for child in children if child in can_begin] for children in self.children]
        )

    def sweeps(self, owners: Sequence[int], extra_sets: int = 0) -> Iterator["Sweep"]:
        """Divide a numbered list of items among as few sweeps as the memory limit allows.

        Item `n` belongs to the step `owners[n]`, and a step may own several. `extra_sets` is how
        many bitsets of its own the caller keeps during a sweep.
        """
        width = len(owners)
        if width * (len(self.order) + extra_sets) > _MOST_LIVE_BITS:
            sets_in_memory = self._peak_live_sets() + extra_sets
            width = max(_NARROWEST_SWEEP, _MOST_LIVE_BITS // sets_in_memory)
        for offset in range(0, len(owners), width or 1):
            yield Sweep(self, offset, owners[offset : offset + width])

    def _peak_live_sets(self) -> int:
        """Return the largest number of ancestor sets that a sweep keeps at one time."""
        children_left = [len(children) for children in self.children]
        live, peak = 0, 1
        for step in self.order:
            for parent in self.parents[step]:
                children_left[parent] -= 1
                if not children_left[parent]:
                    live -= 1
            if children_left[step]:
                live += 1
            peak = max(peak, live)
        return peak


def _descendants_of_all_earlier(order: list[int], parents: Sequence[Sequence[int]]) -> set[int]:
    """Return the steps that descend from every step before them in `order`."""
    descendants: set[int] = set()
    leaves: set[int] = set()  # The steps visited so far that have no visited child.
    for step in order:
        leaves.difference_update(parents[step])
        if not leaves:
            descendants.add(step)
        leaves.add(step)
    return descendants


@dataclass(frozen=True, slots=True)
class Sweep:
    """One pass over the graph, which computes ancestor bitsets for one range of the items."""

    dag: Dag
    offset: int
    """The number of the item that bit 0 stands for."""
    owners: Sequence[int]
    """For each bit, the step that owns its item."""

    def bit(self, item: int) -> int:
        """Return the bitset that holds only `item`, or 0 if `item` belongs to another sweep."""
        return 1 << (item - self.offset) if 0 <= item - self.offset < len(self.owners) else 0

    def contains(self, bitset: int, item: int) -> bool:
        """Return whether `bitset` holds `item`.

        This is faster than `bitset & bit(item)`, because it reads only the bits from `item` up.
        """
        return item >= self.offset and bool(bitset >> (item - self.offset) & 1)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        """Yield each step, in topological order, with the bitset of its proper ancestors' items."""
        own_bits: dict[int, list[int]] = {}
        for position, owner in enumerate(self.owners):
            own_bits.setdefault(owner, []).append(position)
        dag = self.dag
        children_left = [len(children) for children in dag.children]
        closure = [0] * len(dag.parents)  # The items of each step and of its ancestors.
        for step in dag.order:
            items = 0
            for parent in dag.parents[step]:
                # `0 | x` would copy a long integer.
                items = items | closure[parent] if items else closure[parent]
                children_left[parent] -= 1
                if not children_left[parent]:
                    closure[parent] = 0
            yield step, items
            if children_left[step]:
                for position in own_bits.get(step, ()):
                    items |= 1 << position
                closure[step] = items


def bit_positions(bitset: int) -> Iterator[int]:
    """Yield the positions of the bits that are set, lowest first."""
    while bitset:
        lowest = bitset & -bitset
        yield lowest.bit_length() - 1
        bitset ^= lowest


def difference(bitset: int, others: int) -> int:
    """Return `bitset & ~others`, without `~`: long negative integers are slow."""
    common = bitset & others
    return 0 if common == bitset else bitset ^ common
