"""The checker against a brute-force explorer, on seeded random plans."""

import json
from collections import Counter

import pytest

import cartex
from cartex.core.artifacts.plan import dag
from support.explorer import Explorer, random_formula, random_plan, seeded, written


def check(plan, **options):
    report = cartex.check_plan(json.dumps(plan).encode(), **options)
    assert report.findings == ()
    return report.properties


def agree(plan):
    explorer, properties = Explorer(plan), check(plan)
    assert {name: outcome.verdict for name, outcome in properties.items()} == explorer.verdicts(), (
        plan
    )
    for name, outcome in properties.items():
        if outcome.verdict == "fail":
            states = explorer.replay(outcome.trace)
            assert outcome.trace
            assert outcome.steps[0] in outcome.message
            if name in explorer.bad_states():
                assert explorer.bad_states()[name](states[-1]), (name, plan)
            elif outcome.loop_from is not None:
                explorer.replay(outcome.trace + outcome.trace[outcome.loop_from :] * 3)
            elif outcome.trace[-1].event == "stuck":
                assert not explorer.settled(states[-1])
                assert explorer.deadlocked(states[-1]) or not explorer.edges[states[-1]]
    return [(name, outcome.verdict) for name, outcome in properties.items()]


def test_built_in_verdicts_agree_and_every_counterexample_replays():
    tally = Counter(verdict for rng in seeded(3000) for verdict in agree(random_plan(rng)))
    assert len(tally) == 15
    assert min(tally.values()) > 100


def test_authorizations_that_name_their_steps_agree():
    tally = Counter()
    for rng in seeded(300):
        plan = random_plan(rng)
        ids = [step["id"] for step in plan["nodes"]]
        for step in plan["nodes"]:
            step |= {"locks": [], "retries": 0, "requires_auth": False}
            step["destructive"] = bool(step["after"])
            if rng.random() < 0.85:
                step["authorizes"] = [name for name in ids if rng.random() < 0.6]
        verdict = dict(agree(plan))["auth-before-destructive"]
        tally[verdict, check(plan)["auth-before-destructive"].vacuous] += 1
    assert min(tally["pass", False], tally["fail", False]) > 20


def test_longer_rings_agree():
    lengths = Counter()
    for rng in seeded(250):
        plan, size = random_plan(rng, 1), rng.choice([3, 3, 4])
        base = plan["nodes"][0] | {"retries": 0, "timeout_ms": None, "inputs": []}
        plan["nodes"] = [
            base
            | {
                "id": f"s{i}",
                "after": [f"s{j}" for j in range(i) if rng.random() < 0.12],
                "locks": [
                    *"g" * (rng.random() < 0.3),
                    f"l{i % size}",
                    *"m" * (rng.random() < 0.2),
                    f"l{(i + 1) % size}",
                ],
            }
            for i in range(4)
        ]
        agree(plan)
        lengths[len(check(plan)["no-resource-deadlock"].steps)] += 1
    assert min(lengths[0], lengths[3], lengths[4]) > 5


def test_taking_the_bits_in_several_sweeps_changes_no_verdict(monkeypatch):
    plans = [random_plan(rng, 9) for rng in seeded(600)]
    expected = [{name: outcome.verdict for name, outcome in check(plan).items()} for plan in plans]
    monkeypatch.setattr(dag, "_MOST_LIVE_BITS", 0)
    monkeypatch.setattr(dag, "_NARROWEST_SWEEP", 2)
    assert [
        {name: outcome.verdict for name, outcome in check(plan).items()} for plan in plans
    ] == expected


@pytest.mark.parametrize(("count", "most_steps", "use_explorer"), [(700, 3, True), (250, 5, False)])
def test_formulas_agree_with_reductions_on_and_off(count, most_steps, use_explorer):
    states = Counter()
    for rng in seeded(count):
        plan = random_plan(rng, most_steps)
        formulas = [random_formula(rng, plan) for _ in range(4)]
        texts = {f"f{i}": written(formula) for i, formula in enumerate(formulas)}
        reduced, full = check(plan, formulas=texts), check(plan, formulas=texts, reduce=False)
        explorer = Explorer(plan) if use_explorer else None
        for name, formula in zip(texts, formulas, strict=True):
            assert reduced[name].verdict == full[name].verdict != "unknown", (texts[name], plan)
            states.update(reduced=reduced[name].states, full=full[name].states)
            if explorer:
                assert (explorer.start in explorer.satisfying(formula)) == full[name].ok, (
                    texts[name],
                    plan,
                )
                visited = explorer.replay(reduced[name].trace)
                if (formula[0], reduced[name].ok) in (("AG", False), ("EF", True)):
                    inner = explorer.satisfying(formula[1])
                    assert any((state in inner) == reduced[name].ok for state in visited)
    assert states["reduced"] < 0.7 * states["full"]


def test_the_monitor_allows_exactly_the_safe_events():
    for rng in seeded(400):
        plan = random_plan(rng)
        explorer, monitor = (
            Explorer(plan),
            cartex.Monitor(cartex.load_plan(json.dumps(plan).encode())),
        )
        state = explorer.start
        for _ in range(60):
            step, event = (
                rng.choice(plan["nodes"])["id"],
                rng.choice(["begin", "acquire", "complete", "fail"]),
            )
            after = next(
                (to for move, to in explorer.edges[state].items() if move[:2] == (step, event)),
                None,
            )
            if after and not any(is_bad(after) for is_bad in explorer.bad_states().values()):
                monitor.observe(step, event)
                state = after
            else:
                with pytest.raises(cartex.Refused):
                    monitor.observe(step, event)
        unknown = {step["id"] for step in explorer.those(state, "waiting", "executing")}
        assert {
            name for name, status in monitor.state().steps.items() if status == "UNKNOWN"
        } == unknown
