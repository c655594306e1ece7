import json
from pathlib import Path

import pytest

import cartex
from support import made
from support.outside import sample

PAYMENT = """\
plan: payment
steps:
  - {id: auth, action: ask, authorizes: yes}
  - id: charge
    action: charge
    after: auth
    destructive: true
    resources: [wallet]
  - id: refund
    action: RemoveCharge
    after: [auth]
    resources: [wallet]
"""


def check(steps, **options):
    plan = {"plan": "p", "nodes": [{"action": "act"} | step for step in steps]}
    return cartex.check_plan(json.dumps(plan).encode(), **options)


def test_the_sample_plans_fail_exactly_what_is_expected(cli):
    expected = json.loads(sample("plans-expected.json").read_text())
    lines = cli("plan", "check", *sorted(sample("plans").iterdir()), "--json", status=1).lines
    found = {
        Path(line["path"]).name: [
            name for name, p in line["properties"].items() if p["verdict"] in ("fail", "unknown")
        ]
        for line in lines
    }
    assert found == expected
    assert [f["code"] for line in lines for f in line["findings"]] == ["not-checked"]


def test_a_failure_names_the_steps_the_resource_and_a_mend(cli, tmp_path):
    made.write(tmp_path, {"p": PAYMENT.replace("\n", "\r\n").encode("utf-16")})
    shown = cli("plan", "check", "p", status=1).out
    assert "charge and refund are both destructive, and can work on wallet" in shown
    assert "4. refund begins" in shown
    assert "Fix: Add charge to the `after` of refund" in shown
    (result,) = cli("plan", "check", "p", "--sarif", status=1).json["runs"][0]["results"]
    assert (result["ruleId"], result["locations"][0]["physicalLocation"]["region"]) == (
        "no-conflicting-destructive",
        {"startLine": 4},
    )
    cli("plan", "check", "p", "--property", "retry-is-safe")
    assert "Did you mean" in cli("plan", "check", "p", "--property", "retry-safe", status=2).err


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("destructive:", "destrutive:", 7, "Did you mean 'destructive'?"),
        ("after: auth", "after: atuh", 6, "Did you mean 'auth'?"),
        ("id: refund", "id: charge", 9, "Two steps"),
        ("    action: charge\n", "", 4, "required"),
        ("destructive: true", "retries: -1", 7, "unbounded"),
        ("destructive: true", "locks: [a, a]", 7, "twice"),
        ("destructive: true", "timeout_ms: 0", 7, "1"),
        ("destructive: true", "action: again", 7, "twice"),
        ("steps:", "properties: {x: AG node.chrage.failed}\nsteps:", 2, "Did you mean 'charge'?"),
        ("steps:", "properties: {x: AG (true}\nsteps:", 2, "Expected ')'"),
        ("steps:", "properties: {retry-is-safe: true}\nsteps:", 2, "Rename"),
    ],
)
def test_an_input_error_gives_the_line(old, new, line, said):
    report = cartex.check_plan(PAYMENT.replace(old, new).encode())
    (finding,) = report.findings
    assert (report.ok, finding.where.partition(",")[0]) == (False, f"line {line}")
    assert said in finding.message


def test_json_errors_have_lines_too():
    text = json.dumps({"plan": "p", "nodes": [{"action": "a", "aftr": []}]}, indent="\t")
    assert cartex.check_plan(text.encode()).findings[0].where == "line 6, nodes[0].aftr"


def test_a_reference_in_params_is_an_input_only_if_a_step_outputs_it():
    steps = [{"id": "a", "outputs": ["doc"]}, {"params": {"x": ["$user.home"]}}]
    assert check(steps).ok
    outcome = check([*steps, {"params": {"x": [{"y": "$doc.title"}]}}]).properties[
        "data-flow-integrity"
    ]
    assert (outcome.verdict, outcome.steps) == ("fail", ["step_3"])


def test_a_spent_budget_is_unknown_and_never_a_pass():
    ring = [{"locks": [f"l{i}", f"l{(i + 1) % 40}"]} for i in range(40)]
    assert len(check(ring).properties["no-resource-deadlock"].steps) == 40
    report = check(ring, formulas={"f": "AX true"}, limits=cartex.Limits(search_budget=20))
    assert not report.ok
    assert [name for name, p in report.properties.items() if p.verdict == "unknown"] == [
        "no-resource-deadlock",
        "all-nodes-terminate",
        "f",
    ]


@pytest.mark.parametrize("harmless", ["gate", "order"])
def test_thousands_of_harmless_lock_cycles_are_still_decided(harmless):
    steps = [{"id": i, "locks": list("ab" if i % 2 else "ba")} for i in range(3000)]
    for i, step in enumerate(steps):
        step |= (
            {"locks": ["g", *step["locks"]]} if harmless == "gate" else {"after": [i - 1] * bool(i)}
        )
    assert check(steps).ok


@pytest.mark.parametrize(
    "formula",
    ['AG (node."the join".executing -> node.0.completed)', "AF (plan.completed || plan.failed)"],
)
def test_reductions_tame_forty_parallel_steps(formula):
    steps = [*({"id": i} for i in range(40)), {"id": "the join", "after": list(range(40))}]
    outcome = check(steps, formulas={"f": formula}).properties["f"]
    assert (outcome.verdict, outcome.states < 10_000) == ("pass", True)


def test_formula_operators_bind_as_documented():
    formulas = {
        "a": "false -> false -> false",
        "b": "true || true && false",
        "c": "!false && EF node.a.b.failed && node.a.b.pending",
    }
    assert check([{"id": "a.b"}], formulas=formulas).ok


def test_the_monitor_stops_at_the_first_forbidden_event(cli, tmp_path):
    events = [
        ("auth", "begin"),
        ("auth", "complete"),
        ("charge", "begin"),
        ("refund", "begin"),
        ("charge", "complete"),
    ]
    lines = [json.dumps({"step": step, "event": event}) for step, event in events]
    made.write(
        tmp_path,
        {
            "p": PAYMENT,
            "bad": "\r\n".join(lines).encode("utf-16"),
            "cut": "\n".join(lines[:3]),
            "good": "\n".join(lines[:2]),
        },
    )
    assert (
        cli("plan", "monitor", "p", "bad", "--json", status=1).json["findings"][0]["where"]
        == "line 4"
    )
    cut = cli("plan", "monitor", "p", "cut", "--json", status=1).json
    assert cut["steps"] == {"auth": "COMMITTED", "charge": "UNKNOWN", "refund": "PENDING"}
    assert (cut["reconcile"], cut["safe_to_retry"], cut["findings"]) == (["charge"], [], [])
    cli("plan", "monitor", "p", "good")


def test_a_failing_plan_is_published_only_if_the_config_allows_it(cli, tmp_path):
    made.write(tmp_path, {"p.yml": PAYMENT})
    cli("sign", "p.yml", "-o", "p.json", "--publisher", "org.example")
    assert cli("verify", "p.json", "--json").json["kind"] == "plan"
    cli("plan", "check", "p.json", status=1)
    assert "property-failed" in cli("add", "p.json", status=1).err
    allowed = {"registry/cartex.toml": 'allow_failing = ["org.example/payment"]'}
    made.write(tmp_path, allowed)
    cli("add", "p.json")
    made.write(tmp_path, {"registry/cartex.toml": ""})
    assert "no-conflicting-destructive" in cli("build", status=1).err
    made.write(tmp_path, allowed)
    cli("build")
    out = Path("dist/exchange")
    assert (
        "all the same" in (out / "artifacts/plan/org.example/payment/1.0.0/index.html").read_text()
    )
    assert any(
        '"no-conflicting-destructive":"fail"' in path.read_text()
        for path in out.glob("data/catalog/*")
    )
    made.write(
        tmp_path,
        {
            "edited": Path("p.json")
            .read_text()
            .replace('"destructive": true', '"destructive": false')
        },
    )
    assert "digest-mismatch" in cli("plan", "check", "edited", status=1).out


@pytest.mark.parametrize(
    ("text", "where", "advice"),
    [
        ('{"plan": "p",\n"steps": [{"a": "}"}],\n"plan": "q"}', "line 3", "'plan' appears twice"),
        ('{"plan": "p",\n"steps": [],\n}', "line ", "comma"),
        ('{"plan": "p",\n// none\n"steps": []}', "line 2", "Remove the comment"),
        ("plan: p\nsteps:\n\t- action: a", "line 3", "not tabs"),
        ("plan: p\nsteps:\n- {action: a, timeout_ms: '5'}", "line 3", "without quotes"),
        ("plan: p\nsteps:\n- {action: a, id: 1.5}", "line 3", "Put quotes"),
        (f"plan: p\nsteps:\n- {{action: a, retries: {2**53}}}", "line 3", "below 2^53"),
    ],
)
def test_a_slip_in_the_file_gets_its_line_and_its_mend(text, where, advice):
    (finding,) = cartex.check_plan(text.encode()).findings
    assert finding.where.startswith(where)
    assert advice in finding.message


def test_yaml_in_flow_style_is_read():
    assert cartex.check_plan(b"{plan: p, steps: [{action: a}]}").ok


def test_sarif_takes_a_file_name_that_is_not_text(cli):
    Path("p\udcff").write_text(PAYMENT)
    assert '"uri": "p%FF"' in cli("plan", "check", "p\udcff", "--sarif", status=1).out


def test_an_unreadable_event_is_not_blamed_on_the_run(cli, tmp_path):
    made.write(tmp_path, {"p": PAYMENT, "events": '[\n{"step": "auth", "event": "begin"}]'})
    said = cli("plan", "monitor", "p", "events", status=1).out
    assert "an event can't be read" in said
    assert "one JSON object on one line" in said


def test_a_formula_from_the_command_line_gets_no_line_of_the_file(cli, tmp_path):
    made.write(tmp_path, {"p": PAYMENT})
    (finding,) = cli("plan", "check", "p", "--formula", "f=AG", "--json", status=1).json["findings"]
    assert finding["where"] == "formula f"
