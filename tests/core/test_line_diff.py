"""Test that a diff is correct, minimal and readable, and that its work is linear."""

import difflib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.review import line_diff
from cartex.core.review.line_diff import unified_diff
from support import made

LINES = st.lists(st.sampled_from(["", "a", "b", "}", "-a", "@@"]), max_size=30)


def patched(old, patch):
    """Apply a unified diff, and check each hunk's ranges and context on the way."""
    new, position, ends = [], 0, (0, 0)
    for line in patch:
        if header := re.fullmatch(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", line):
            assert (position, len(new)) == ends
            old_first, old_size, new_first, new_size = map(int, header.groups("1"))
            start = old_first - bool(old_size)
            new += old[position:start]
            assert len(new) == new_first - bool(new_size)
            position, ends = start, (start + old_size, len(new) + new_size)
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            new.append(line[1:])
    assert (position, len(new)) == ends
    return new + old[position:]


def fewest_edits(old, new):
    """The textbook table, as an independent answer."""
    row = list(range(len(new) + 1))
    for i, line in enumerate(old, 1):
        above, row = row, [i]
        for j, other in enumerate(new):
            row.append(above[j] if line == other else 1 + min(above[j + 1], row[j]))
    return row[-1]


def edits(patch):
    return sum(line[0] in "+-" for line in patch)


@given(LINES, LINES)
def test_a_patch_gives_the_new_text_with_the_fewest_edits(old, new):
    patch = unified_diff(old, new)
    assert patched(old, patch) == new
    assert edits(patch) == fewest_edits(old, new)


@given(LINES, LINES)
def test_a_patch_made_in_many_windows_is_correct(old, new):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_diff, "WINDOW", 4)
        assert patched(old, unified_diff(old, new)) == new


def test_an_ordinary_patch_is_the_one_that_difflib_gives():
    old = [f"line {number}" for number in range(30)]
    new = ["first", *old[:9], "changed", *old[10:20], *old[22:]]
    assert unified_diff(old, new) == list(difflib.unified_diff(old, new, n=2, lineterm=""))[2:]


def test_an_inserted_passage_stays_in_one_piece():
    old, new = ["1", "if", "}", "end", "2"], ["one", "if", "x {", "}", "y", "}", "end", "two"]
    assert unified_diff(old, new)[3:9] == [" if", "+x {", "+}", "+y", " }", " end"]


@pytest.mark.parametrize(
    ("old", "new"), [("ab" * 12_500, "b" + "aab" * 8000 + "a"), ("a" + "b" * 25_000, "ba" * 12_000)]
)
def test_each_line_is_in_only_a_few_tables(monkeypatch, old, new):
    make_table, sizes = line_diff._lcs_table, []

    def counted(*sides):
        sizes.extend(map(len, sides))
        return make_table(*sides)

    monkeypatch.setattr(line_diff, "_lcs_table", counted)
    assert patched(list(old), unified_diff(list(old), list(new))) == list(new)
    assert max(sizes) == line_diff.WINDOW
    assert sum(sizes) <= 4 * (len(old) + len(new))


def test_a_long_file_of_repeated_lines_shows_only_its_changes(cli, tmp_path):
    lines = [f"n: {number % 101}" for number in range(15_000)]
    changed = ["n: 7", *lines[:9000], *lines[9001:], "n: 9"]
    for name, content in (("old", lines), ("new", changed)):
        folder = made.skill(tmp_path / f"{name}-source", files={"data.yaml": "\n".join(content)})
        (tmp_path / name).write_bytes(made.packed(folder))
    (change,) = cli("diff", "old", "new", "--json").json["changes"]
    assert [line for line in change["patch"] if line[0] in "+-"] == ["+n: 7", "-n: 11", "+n: 9"]
