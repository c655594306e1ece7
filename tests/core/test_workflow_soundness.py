import json

import pytest

import cartex
from support.outside import real_artifacts
from support.workflows import NO, YES, from_paths


def compare(op, value, var="n"):
    return {"var": var, "op": op, "value": value}


def not_passing(*arguments, **options):
    report = cartex.check_plan(json.dumps(from_paths(*arguments, **options)).encode())
    assert (report.findings, len(report.properties)) == ((), 5)
    assert all(p.trace for p in report.properties.values() if p.verdict == "fail")
    return {name: p.verdict for name, p in report.properties.items() if not p.ok}


def test_both_real_workflows_are_sound():
    assert [cartex.check_plan(path.read_bytes()).ok for path in real_artifacts("*.cal.json")] == [
        True,
        True,
    ]


@pytest.mark.parametrize("gateway", "XPI")
def test_a_split_with_its_own_kind_of_join_is_sound(gateway):
    when = {f"{gateway}1 a": compare("ge", 0), f"{gateway}1 b": compare("le", 5)}
    assert not_passing(f"{gateway}1 a {gateway}2 c end, {gateway}1 b {gateway}2", when) == {}


def test_a_parallel_join_after_an_exclusive_split_deadlocks():
    found = not_passing("X1 a P1 c end, X1 b P1", {"X1 a": YES, "X1 b": NO})
    assert found == {"no-deadlock": "fail", "no-dead-tasks": "fail"}


def test_an_exclusive_join_after_a_parallel_split_duplicates_and_leaves_the_rest_unknown():
    found = not_passing("P1 a X1 c end, P1 b X1")
    assert (found.pop("no-duplicate-tokens"), list(found.values())) == ("fail", ["unknown"] * 4)


def test_a_stop_clears_the_tokens_that_would_be_stuck():
    assert not_passing("P1 a stop, P1 X1 b P2 end, X1 c P2") == {}


@pytest.mark.parametrize(
    ("first", "second", "exhaustive"),
    [
        (YES, NO, True),
        (YES, compare("eq", "no", "data.answer"), False),
        (compare("le", 0), compare("ge", 1), True),
        (compare("le", 0, "r"), compare("ge", 1, "r"), False),
        (compare("lt", 3), compare("gt", 3), False),
        (compare("eq", True, "b"), compare("eq", False, "b"), True),
        (compare("lt", 3, "data.size"), compare("ge", 3, "data.size"), False),
        (compare("in", [1, 2]), {"any": [compare("lt", 1), compare("gt", 2)]}, True),
    ],
)
def test_conditions_must_leave_no_case_out(first, second, exhaustive):
    assert not_passing("X1 a end, X1 b end", {"X1 a": first, "X1 b": second}) == (
        {} if exhaustive else {"no-deadlock": "fail"}
    )


def test_a_task_behind_a_contradiction_is_dead():
    assert not_passing("X1 a end, X1 b end", {"X1 a": {"all": [YES, NO]}}) == {
        "no-dead-tasks": "fail"
    }


@pytest.mark.parametrize(
    ("paths", "safe"),
    [
        ("ask send end", True),
        ("P1 ask P2 end, P1 send P2", False),
        ("X1 ask send end, X1 send", False),
    ],
)
def test_approval_must_come_first_in_every_run(paths, safe):
    tasks = {"ask": {"approval": "always"}, "send": {"sideEffects": "external"}}
    assert not_passing(paths, tasks=tasks) == ({} if safe else {"approval-before-external": "fail"})


@pytest.mark.parametrize(
    ("limits", "ok"),
    [({}, False), ({"limits": {"maxSteps": 1}}, False), ({"limits": {"maxSteps": 2}}, True)],
)
def test_a_loop_needs_a_limit_that_admits_one_whole_run(limits, ok):
    assert not_passing("a b X1 end, X1 a", {"X1 end": YES, "X1 a": NO}, **limits) == (
        {} if ok else {"bounded-loops": "fail"}
    )
