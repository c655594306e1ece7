"""The reduced search of a workflow against the search of every order."""

import json
import os
from collections import Counter

import pytest

import cartex
from cartex.core.artifacts.workflow import rules
from cartex.core.artifacts.workflow.model import Workflow
from cartex.core.artifacts.workflow.soundness import search
from cartex.core.artifacts.workflow.token_game import START, TokenGame
from support.explorer import seeded
from support.workflows import random_workflow, wide_workflows

WORKFLOWS = int(os.environ.get("RANDOM_WORKFLOWS", "400"))


def last_firings(game, trace):
    """Replay a trace, and return the ways in which its last event can have happened."""
    states, firings = {START}, []
    for event in trace:
        if event.event == "fire":
            firings = [
                firing
                for state in states
                for firing in game.firings(state, game.moves(state.tokens))
                if firing.node.id == event.step
                and ", ".join(game.targets(firing.produced)) == (event.note or "")[len("on to ") :]
            ]
            assert firings, event
            states = {firing.next_state for firing in firings}
    return firings


def test_the_reduction_changes_no_verdict_and_its_counterexamples_replay():
    tally = Counter()
    for rng in seeded(WORKFLOWS):
        workflow = Workflow.read(random_workflow(rng))
        if rules.structure(workflow):
            continue
        game = TokenGame(workflow, 3000)
        full, reduced = (search(workflow, game, 3000, reduce=flag) for flag in (False, True))
        if full["no-duplicate-tokens"].verdict == "unknown":
            continue
        has_duplicate = full["no-duplicate-tokens"].verdict == "fail"
        for name, outcome in reduced.items():
            tally[name, outcome.verdict] += 1
            may_be_unknown = (has_duplicate and name != "no-duplicate-tokens") or (
                name == "bounded-loops" and workflow.event_ids("stop")
            )
            if not (outcome.verdict == "unknown" and may_be_unknown):
                assert outcome.verdict == full[name].verdict, (name, workflow.edges)
            firings = last_firings(game, outcome.trace)
            if firings and name == "no-duplicate-tokens":
                assert any(firing.duplicated for firing in firings)
            if firings and name == "approval-before-external":
                assert any(not firing.next_state.approved for firing in firings)
        tally["fewer states"] += reduced["no-deadlock"].states < full["no-deadlock"].states
    assert min(tally[name, verdict] for name in reduced for verdict in ("pass", "fail")) > 5, tally
    assert tally["fewer states"] > WORKFLOWS / 2


@pytest.mark.parametrize(
    ("workflow", "failing"), [pytest.param(*case, id=name) for name, *case in wide_workflows(120)]
)
def test_a_wide_workflow_is_decided_in_few_states(workflow, failing, request):
    limits = cartex.Limits(search_budget=600)
    properties = cartex.check_plan(json.dumps(workflow).encode(), limits=limits).properties
    assert [name for name, outcome in properties.items() if outcome.verdict == "fail"] == failing
    assert all(properties[name].trace for name in failing)
    if request.node.callspec.id not in ("merged", "each may leave"):  # These stop at the failure.
        assert sum(outcome.ok for outcome in properties.values()) == 5 - len(failing)
