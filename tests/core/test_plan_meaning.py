"""Authorizations that say what they are for, and passes that had nothing to check."""

import json
from pathlib import Path

import pytest

import cartex
from support.workflows import APPROVES, EXTERNAL, from_paths


def check(*steps, **fields):
    steps = [
        {"id": name, "action": "act", **step} for name, step in zip("abc", steps, strict=False)
    ]
    return cartex.check_plan(json.dumps({"plan": "p", "steps": steps, **fields}).encode())


def vacuous(report):
    assert report.ok
    return {name for name, outcome in report.properties.items() if outcome.vacuous}


@pytest.mark.parametrize(
    ("authorizes", "unauthorized"),
    [(True, []), ("yes", []), (["b", "c"], []), (["b"], ["c"]), ("c", ["b"]), ([], ["b"])],
)
def test_an_authorization_covers_only_the_steps_that_it_names(authorizes, unauthorized):
    later = [{"after": name, "destructive": True} for name in "ab"]
    report = check({"authorizes": authorizes}, *later)
    assert report.properties["auth-before-destructive"].steps == unauthorized


@pytest.mark.parametrize(("value", "said"), [(["z"], "There is no step"), (1, "true, false, or")])
def test_a_wrong_authorizes_is_an_error(value, said):
    (finding,) = check({"authorizes": value}).findings
    assert said in finding.message


def test_a_plan_that_declares_nothing_is_not_reported_like_a_safe_one(cli):
    Path("p.yaml").write_text("plan: p\nsteps: [{action: wire_money}]")
    shown = cli("plan", "check", "p.yaml").out
    assert "5 of 6 passes had nothing to check" in shown
    assert "auth-before-destructive (vacuous: No step is destructive" in shown


def test_no_pass_is_vacuous_when_every_property_applies():
    work = {"after": "a", "destructive": True, "resources": "r", "locks": "l", "inputs": "a"}
    assert (
        vacuous(check({"authorizes": True, "idempotent": True, "retries": 1}, work, work)) == set()
    )


def test_an_implication_whose_condition_never_holds_is_vacuous():
    formulas = {
        "real": "AG (node.b.executing -> node.a.completed)",
        "idle": "AG (node.b.waiting -> node.a.failed)",
    }
    assert vacuous(check({}, {"after": "a"}, properties=formulas)) & formulas.keys() == {"idle"}


def test_a_workflow_with_no_effects_or_loops_has_two_vacuous_passes():
    plain = from_paths("a b end")
    guarded = from_paths("a b end", tasks={"a": APPROVES, "b": EXTERNAL}, limits={"maxSteps": 2})
    found = [vacuous(cartex.check_plan(json.dumps(each).encode())) for each in (plain, guarded)]
    assert found == [{"approval-before-external", "bounded-loops"}, set()]
