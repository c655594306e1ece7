"""Make a unified diff of two lists of lines, in time that is linear in their length.

The unchanged lines are a longest common subsequence (LCS), so the diff is minimal. It is found with
the bit-parallel algorithm of Crochemore, Iliopoulos, Pinzon and Reid (2001), on Python's integers,
whose cost doesn't depend on what the lines hold. Where more than `WINDOW` lines remain to be
matched, they are matched one window at a time. That diff is still correct, but may not be minimal.

No library fits. `difflib` takes cubic time on repeated lines, `diff-match-patch` limits its time by
reading the clock, and the compiled ones don't run in the browser. This module does no I/O.
"""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher

WINDOW = 4096
"""How many lines of each side are compared at once. The table for that takes 2 MiB."""
_CONTEXT_LINES = 2


def unified_diff(old: list[str], new: list[str]) -> list[str]:
    """Return the lines of the hunks that turn `old` into `new`, without the two file headers."""
    patch = []
    for hunk in _GivenMatches(_matching_blocks(old, new)).get_grouped_opcodes(_CONTEXT_LINES):
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        patch.append(f"@@ -{_line_range(old_start, old_end)} +{_line_range(new_start, new_end)} @@")
        for operation, old_start, old_end, new_start, new_end in hunk:
            if operation == "equal":
                patch += [f" {line}" for line in old[old_start:old_end]]
            else:
                patch += [f"-{line}" for line in old[old_start:old_end]]
                patch += [f"+{line}" for line in new[new_start:new_end]]
    return patch


class _GivenMatches(SequenceMatcher[str]):
    """Uses difflib only to group matches that were found here into hunks."""

    def __init__(self, blocks: list[Match]) -> None:
        super().__init__()
        self._blocks = blocks

    def get_matching_blocks(self) -> list[Match]:
        return self._blocks


def _line_range(start: int, end: int) -> str:
    """Return a hunk header's range. An empty range is named by the line before it."""
    size = end - start
    return str(end) if size == 1 else f"{start + 1 if size else start},{size}"


def _matching_blocks(old: list[str], new: list[str]) -> list[Match]:
    """Return the runs of unchanged lines in order, and then an empty run at the end of both lists.

    If a run could equally well stand right before the next one, it is moved there. Otherwise a
    blank line or a closing brace would often cut one inserted passage in two.
    """
    runs: list[list[int]] = []
    expected = None
    for i, j in _matching_lines(old, new):
        if (i, j) == expected:
            runs[-1][2] += 1
        else:
            runs.append([i, j, 1])
        expected = (i + 1, j + 1)
    end = Match(len(old), len(new), 0)
    blocks = [end]
    for i, j, size in reversed(runs):
        next_i, next_j, next_size = blocks[-1]
        only_one_side_changes = i + size == next_i or j + size == next_j
        can_move = (
            only_one_side_changes and old[next_i - size : next_i] == new[next_j - size : next_j]
        )
        if can_move and (i or j):
            blocks[-1] = Match(next_i - size, next_j - size, next_size + size)
        else:
            blocks.append(Match(i, j, size))
    return [*(block for block in reversed(blocks) if block.size), end]


def _matching_lines(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index in `old` and the index in `new` of each unchanged line, in order.

    The common start, the common end and the lines that only one side has are set aside first. That
    leaves the LCS as long, and most large files then fit in one window.
    """
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and old[head] == new[head]:
        head += 1
    while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    old_end, new_end = len(old) - tail, len(new) - tail
    shared = set(old[head:old_end]).intersection(new[head:new_end])
    old_kept = [i for i in range(head, old_end) if old[i] in shared]
    new_kept = [j for j in range(head, new_end) if new[j] in shared]
    yield from ((i, i) for i in range(head))
    for i, j in _common_subsequence([old[i] for i in old_kept], [new[j] for j in new_kept]):
        yield old_kept[i], new_kept[j]
    yield from ((old_end + offset, new_end + offset) for offset in range(tail))


def _common_subsequence(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of indexes of a common subsequence, which is a longest one if both fit.

    Only the first half of each window but the last is used, because the matches near a window's end
    were chosen without seeing what follows.
    """
    i = j = 0
    while i < len(old) and j < len(new):
        old_end, new_end = min(i + WINDOW, len(old)), min(j + WINDOW, len(new))
        rows = _lcs_table(old[i:old_end], new[j:new_end])
        step = WINDOW if (old_end, new_end) == (len(old), len(new)) else WINDOW // 2
        old_stop, new_stop = min(i + step, old_end), min(j + step, new_end)
        while i < old_stop and j < new_stop:
            if old[i] == new[j]:
                yield i, j
                i, j = i + 1, j + 1
            elif rows[old_end - i] >> (new_end - 1 - j) & 1:
                j += 1
            else:
                i += 1


def _lcs_table(old: list[str], new: list[str]) -> list[int]:
    """Return the table of LCS lengths for all the endings of both lists, with a row in an integer.

    Row `k` is about the last `k` lines of `old`. Its bit `t` is set if their LCS with the last
    `t + 1` lines of `new` is no longer than that with the last `t`, so that line can be skipped.
    """
    positions: dict[str, int] = {}
    for bit, line in enumerate(reversed(new)):
        positions[line] = positions.get(line, 0) | 1 << bit
    row = all_bits = (1 << len(new)) - 1
    rows = [row]
    for line in reversed(old):
        matches = row & positions.get(line, 0)
        row = ((row + matches) | (row ^ matches)) & all_bits
        rows.append(row)
    return rows
