"""`plan run` and `plan reconcile`, against servers in other processes."""

import base64
import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cartex
from cartex.agent.plan_run import runner
from cartex.agent.plan_run.journal_file import JournalFile
from cartex.agent.plan_run.redaction import Redactor, secrets_in_arguments
from cartex.core.base.findings import Refused
from cartex.system.context import device_context
from support import made
from support.bank import KEY, RUN, calls, received, reconcile, server, set_up, step
from support.explorer import Explorer, random_plan, seeded


def run(cli, *flags, status=0):
    return cli(*RUN, "--json", *flags, status=status).json


def refusal(cli, *flags):
    return [finding["code"] for finding in run(cli, *flags, status=1)["findings"]]


def test_independent_steps_run_side_by_side_on_an_sdk_server_and_only_once(cli):
    both = [step(a, params={"meet": b}, timeout_ms=30_000) for a, b in ("ab", "ba")]
    set_up(*both, step("c", "a b", {"value": ["$a.id"]}), servers={"bank": server("--sdk")})
    ran = cli(*RUN)
    assert "3 committed; 3 calls made" in ran.out
    assert "c: calling transfer\nc: committed" in ran.err
    assert run(cli)["called"] == []
    assert received()[2:] == [{"id": "c", "value": ["a"]}]


def test_random_plans_that_pass_are_run_in_an_order_that_the_semantics_allow(cli):
    tried, plain = 0, {"timeout_ms": None, "retries": 0, "destructive": False, "inputs": []}
    for plan in map(random_plan, seeded(40)):
        steps = plan["nodes"] = [
            node | plain | step(node["id"]) | {"after": node["after"]} for node in plan["nodes"]
        ]
        set_up(*steps)
        if len(steps) < 3 or not cartex.check_plan(Path("plan.json").read_bytes()).ok:
            continue
        run(cli)
        explorer = Explorer(plan)
        state, locks = explorer.start, {node["id"]: node["locks"] for node in steps}
        for line in map(json.loads, Path("journal").read_text().splitlines()[1:]):
            events = [("begin", None), *(("acquire", lock) for lock in locks[line["step"]])]
            for event in events if line["event"] == "intent" else [("complete", None)]:
                state = explorer.edges[state][line["step"], *event]
        assert explorer.settled(state)
        os.remove("journal")
        tried += 1
    assert tried > 5


@pytest.mark.parametrize(
    ("steps", "servers", "code"),
    [
        ([step("b", destructive=True)], "x", "plan-not-proved"),
        ([step("b", "a", action="transfr")], "x", "tool-unknown"),
        ([], "xy", "tool-ambiguous"),
    ],
)
def test_a_plan_that_cannot_be_run_whole_does_not_start(cli, steps, servers, code):
    set_up(step("a"), *steps, servers=dict.fromkeys(servers, server()))
    assert refusal(cli) == [code]
    assert (calls(), Path("journal").exists()) == ([], False)


def test_an_undecided_plan_does_not_start():
    plan = {"plan": "p", "steps": [step("a"), step("b")], "properties": {"f": "EF plan.completed"}}
    context = device_context(limits=cartex.Limits(search_budget=1))
    with pytest.raises(runner.PlanNotProved) as refused:
        runner.PlanRun(json.dumps(plan).encode(), context, {})
    assert refused.value.report.properties["f"].verdict == "unknown"


def test_the_monitor_stops_a_call_that_a_faulty_check_let_through(cli, monkeypatch):
    monkeypatch.setattr(runner, "check_plan", lambda *_: runner.PlanReport(ok=True))
    set_up(step("a", authorizes=["b"]), *(step(name, "a", destructive=True) for name in "bc"))
    assert "no step has authorized it" in run(cli, status=1)["reasons"]["c"]
    assert calls() == ["a", "b"]


def test_service_chooses_the_server_and_only_that_one_is_started(cli):
    set_up(step("a", service="x"), servers={"x": server(), "y": {"command": "./absent"}})
    assert run(cli)["ok"]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": "./absent"}, "./absent: No such file"),
        (server() | {"args": ["-c", "import os; exit(os.environ['BANK_KEY'])"]}, ": [redacted]"),
        (server("${NOT_SET_ANYWHERE}"), "NOT_SET_ANYWHERE, which is not set"),
    ],
)
def test_a_server_that_cannot_start_is_named_with_the_cause(cli, entry, said):
    set_up(step("a"), servers={"bank": entry})
    assert said in cli(*RUN, status=2).err


def test_a_failure_skips_what_depends_on_it_and_is_not_repeated(cli):
    set_up(step("a"), step("b", "a"), step("c"), faults={"before a": "refuse"})
    for called in (["a", "c"], []):
        account = run(cli, status=1)
        assert account["steps"] == {"a": "FAILED", "b": "SKIPPED", "c": "COMMITTED"}
        assert account["called"] == called


def test_a_timeout_is_unknown_and_keeps_its_lock_until_it_is_reconciled(cli):
    steps = step("a", timeout_ms=300, locks="l"), step("b", "a"), step("c", locks="l"), step("d")
    set_up(*steps, faults={"after a": "hang"})
    for _ in range(2):
        account = run(cli, status=1)
        assert account["steps"] == {
            "a": "UNKNOWN",
            "b": "PENDING",
            "c": "PENDING",
            "d": "COMMITTED",
        }
        assert "holds the lock l" in account["reasons"]["c"]
    assert "These steps are: a." in reconcile(cli, "d", "--failed", status=1).err
    reconcile(cli, "a", status=2)
    reconcile(cli, "a", "--failed")
    reconcile(cli, "a", "--committed", status=1)
    assert run(cli, status=1)["steps"]["b"] == "SKIPPED"
    assert sorted(calls()) == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("raw", "status"),
    [
        ({"error": {"code": -32602, "message": "No such account"}}, "FAILED"),
        ({"error": {"code": -32001, "message": "The bank timed out"}}, "UNKNOWN"),
        ({"result": {"content": 7}}, "UNKNOWN"),
    ],
)
def test_only_a_clear_answer_settles_a_step(cli, raw, status):
    set_up(step("a", params={"raw": raw}))
    assert run(cli, status=1)["steps"] == {"a": status}


@pytest.mark.parametrize("fault", ["refuse", "hang"])
def test_an_idempotent_step_uses_its_retries(cli, fault):
    set_up(step("a", idempotent=True, retries=2, timeout_ms=1000), faults={"before a": fault})
    assert run(cli)["called"] == ["a", "a"]


def test_retries_run_out_and_stay_used_up(cli):
    error = {"error": {"code": 1, "message": "No"}}
    set_up(step("a", params={"raw": error}, idempotent=True, retries=2))
    assert [run(cli, status=1)["called"] for _ in range(2)] == [["a"] * 3, []]


def test_the_next_run_repeats_an_unknown_step_that_is_idempotent(cli):
    set_up(step("a", idempotent=True), step("b"), faults={"after a": "kill server"})
    account = run(cli, "--jobs", "1", status=1)
    assert (account["safe_to_retry"], account["steps"]["b"]) == (["a"], "PENDING")
    assert run(cli)["called"] == ["a", "b"]


def test_no_call_starts_after_the_deadline(cli):
    set_up(step("a"), step("b", "a"), deadline_ms=0)
    assert "deadline" in run(cli, status=1)["reasons"]["a"]


def test_inputs_and_results_reach_later_steps(cli):
    first = step("a", params={"value": "$order"}, outputs=["value"])
    second = step("b", "a", {"value": ["$value.items.1", "$5", "$home", {"of": "$a.id"}]})
    set_up(first, second, step("c", "a", {"value": "$a.absent"}), inputs=["order"])
    assert "not UTF-8" in cli(*RUN, "--input", "order=\udcff", status=2).err
    assert "--input order=VALUE" in cli(*RUN, status=2).err
    account = run(cli, "--input", 'order={"items": [3, 4]}', status=1)
    assert received()[1:] == [{"id": "b", "value": [4, "$5", "$home", {"of": "a"}]}]
    assert "$a.absent has no value" in account["reasons"]["c"]
    assert [finding["code"] for finding in account["findings"]] == ["reference-not-replaced"]
    assert refusal(cli, "--input", "order=other") == ["journal-other-plan"]


def test_a_reconciled_step_can_be_given_its_result_later(cli):
    set_up(step("a"), step("b", "a", {"value": "$a"}), faults={"after a": "kill server"})
    run(cli, status=1)
    reconcile(cli, "a", "--committed")
    assert "--result" in run(cli, status=1)["reasons"]["b"]
    reconcile(cli, "a", "--committed", "--result", "null")
    assert run(cli)["called"] == ["b"]


def test_secrets_stay_out_of_the_journal_but_reach_a_step_after_a_resume(cli):
    steps = step("a"), step("b", "a"), step("c", "b", {"value": "$a.key"}), step("d", "c")
    set_up(*steps, faults={"after b": "kill server", "before d": "refuse"})
    run(cli, status=1)
    reconcile(cli, "b", "--committed", "--result", json.dumps(KEY))
    ran = cli(*RUN, status=1)
    assert received()[-1] == {"id": "c", "value": KEY}
    assert "the key is [redacted]" in ran.out
    assert "swordfish" not in Path("journal").read_text() + ran.out + ran.err


@settings(max_examples=50)
@given(st.text('gh"\\/é 1\n', min_size=4), st.text("xyz"))
def test_a_secret_is_redacted_wherever_it_is(secret, around):
    text = around + secret + around
    value = [{text: [text]}, base64.b64encode(secret.encode()).decode().rstrip("=")]
    hidden = around + "[redacted]" + around
    assert Redactor([secret]).value(value) == [{hidden: [hidden]}, "[redacted]"]


def test_secrets_among_a_servers_arguments_are_recognised():
    arguments = ["--token", "aaaa", "--api-key=bbbb", "postgres://me:cccc@db/x", "--root", "dddd"]
    redactor = Redactor(secrets_in_arguments(arguments))
    assert redactor.text("aaaa bbbb cccc dddd") == "[redacted] " * 3 + "dddd"


def test_a_dry_run_shows_the_order_and_changes_nothing(cli, tmp_path):
    set_up(step("c", "a b"), step("a"), step("b"), faults={"after c": "kill server"})
    before = made.snapshot(tmp_path)
    assert "  1. a, b\n  2. c\n" in cli(*RUN, "--dry-run").out
    assert made.snapshot(tmp_path) == before
    run(cli, status=1)
    assert run(cli, "--dry-run", status=1)["reconcile"] == ["c"]


@pytest.fixture
def interrupted(cli):
    """The lines of a journal in which a has committed and b is unknown."""
    set_up(step("a"), step("b", "a"), step("c", "b"), faults={"after b": "kill server"})
    Path("journal").touch()
    run(cli, status=1)
    return Path("journal").read_text().splitlines(keepends=True)


def test_a_journal_from_another_device_is_not_believed(cli, interrupted, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other"))
    assert refusal(cli) == refusal(cli, "--dry-run") == ["journal-foreign"]
    reconcile(cli, "b", "--committed", status=1)
    assert Path("journal").read_text() == "".join(interrupted)


def test_a_file_that_is_no_journal_is_left_alone(cli):
    set_up(step("a"))
    Path("journal").write_text("Dear diary")
    assert (refusal(cli), Path("journal").read_text()) == (["journal-foreign"], "Dear diary")


def test_an_edited_or_older_journal_is_refused(cli, interrupted):
    forged = interrupted[-1].replace('"unknown"', '"committed"')
    for lines in (interrupted[:3], [*interrupted[:-1], forged], interrupted[:1] + interrupted[3:]):
        Path("journal").write_text("".join(lines))
        assert refusal(cli) == ["journal-changed"]
    assert calls() == ["a", "b"]


def test_no_damage_to_a_journal_changes_what_it_says(interrupted):
    records, data = JournalFile(Path("journal")).records, Path("journal").read_bytes()
    refused = 0
    for rng in seeded(100):
        start = rng.randrange(len(data))
        damaged = data[:start] + rng.randbytes(rng.randrange(3)) + data[start + rng.randrange(99) :]
        Path("journal").write_bytes(damaged)
        try:
            assert JournalFile(Path("journal")).records == records
        except Refused:
            refused += 1
    assert refused > 80


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_an_editor_saves_them_are_resumed(cli, interrupted, encoding):
    for path in map(Path, ("journal", "mcp.json", "plan.json")):
        path.write_text(path.read_text() + "\n", encoding, newline="\r\n")
    reconcile(cli, "b", "--committed")
    assert run(cli)["called"] == ["c"]


def test_a_journal_belongs_to_one_plan_and_one_process(cli, interrupted):
    shutil.copy("journal", "copy")
    with JournalFile.for_writing(Path("copy")):
        assert refusal(cli) == ["journal-busy"]
        reconcile(cli, "b", "--committed", status=1)
    set_up(step("a", params={"value": 1}), step("b", "a"), step("c", "b"))
    assert refusal(cli) == ["journal-other-plan"]


def test_a_journal_past_the_limit_is_refused_unread(cli, interrupted):
    os.truncate("journal", cartex.Limits().journal_bytes + 1)
    assert refusal(cli) == ["limit-exceeded"]


def test_no_call_is_made_if_its_intent_cannot_be_written(cli, interrupted, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    reconcile(cli, "b", "--committed")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in cli(*RUN, status=2).err
    assert calls() == ["a", "b"]
