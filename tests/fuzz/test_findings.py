"""Inputs that once ended in a traceback or took square time."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cartex
from cartex import Refused
from cartex.core.parsing.paths import collisions
from fuzz import targets


def test_a_posting_that_lies_before_every_segment():
    (seed,) = targets.shard_seeds()
    files = json.loads(seed)
    files[-1]["segments"][0]["first"] = 2
    for file in files:
        if isinstance(file, dict) and "#tag:db" in file:
            file["#tag:db"] = ["\n", ""]
    with pytest.raises(Refused, match="StopIteration"):
        targets.search(targets.linked(files), "tag:db")


@pytest.mark.parametrize("path", ["a/" * 3000 + "a", "abcdefghi/" * 600 + "a"], ids=len)
def test_an_archive_with_a_path_too_long_to_write(path):
    with pytest.raises(Refused, match="longer than 1,024 bytes"):
        targets.check_oci(json.dumps([path]).encode())


@pytest.mark.parametrize("escape", [r"\U89406133", r"\U00110000", r"\ud800", r"C:\Users"])
def test_a_yaml_escape_that_names_no_character(escape):
    (finding,) = cartex.check_plan(f'plan: "{escape}"'.encode()).findings
    assert finding.code == "yaml-invalid"
    assert "single quotes" in finding.message


def test_a_fault_under_a_key_of_many_dots():
    plan = {"plan": "p", "nodes": [{"id": "a", "action": "run", "a." * 100_000: 1}]}
    (finding,) = cartex.check_plan(json.dumps(plan).encode()).findings
    assert finding.code == "schema-invalid"


@given(st.lists(st.lists(st.sampled_from(["a", "A", "a.b", "b"]), min_size=1).map("/".join)))
def test_collisions_are_those_found_by_comparing_every_pair(paths):
    def clash(one, other):
        shorter, longer = sorted((one.lower() + "/", other.lower() + "/"), key=len)
        return longer.startswith(shorter)

    pairs = list(collisions(paths))
    assert all(clash(*pair) for pair in pairs)
    due = [path for at, path in enumerate(paths) if any(clash(path, p) for p in paths[:at])]
    assert [later for _, later in pairs] == due
