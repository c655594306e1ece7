"""Test the SARIF log of `plan check`: its text, its rules and its fingerprints."""

import json

from cartex.core.artifacts.plan import sarif
from cartex.core.artifacts.plan.builtin import BUILT_IN
from cartex.core.review.sarif import SarifLocation, SarifResult, SarifRule, sarif_log
from support import made


def plan(*ids, blank_lines=0, **more):
    steps = [{"id": name, "action": "delete_files"} for name in ids]
    return "\n" * blank_lines + json.dumps({"plan": "p", "steps": steps, **more})


def check(cli, *paths, status=1):
    (run,) = cli("plan", "check", *paths, "--sarif", status=status).json["runs"]
    return run


def test_an_id_is_neither_a_link_nor_a_placeholder(cli, tmp_path):
    made.write(tmp_path, {"p": plan(r"\[a](https://example.net){0}")})
    (result,) = check(cli, "p")["results"]
    (event,) = result["codeFlows"][0]["threadFlows"][0]["locations"]
    escaped = r"\\\[a\](https://example.net){{0}}"
    assert result["message"]["text"].startswith(f"{escaped} is destructive")
    assert event["location"]["message"]["text"] == f"{escaped} begins"


def test_every_rule_is_described_and_one_bad_file_blocks_no_other(cli, tmp_path):
    files = {"p": plan("a", properties={"mine": "false"}, verification={}), "broken": "["}
    made.write(tmp_path, files)
    run = check(cli, "missing", *files, status=2)
    rules = {rule.pop("id"): rule for rule in run["tool"]["driver"]["rules"]}
    expected = {"unreadable", "not-checked", "auth-before-destructive", "mine", "json-invalid"}
    assert set(rules) == {result["ruleId"] for result in run["results"]} == expected
    for rule in rules.values():
        assert set(rule) == {"shortDescription", "fullDescription", "help"}
        assert all(0 < len(message["text"]) <= 1024 for message in rule.values())
    assert "CTL" in rules["mine"]["fullDescription"]["text"]


def test_every_built_in_property_has_its_own_description(cli, tmp_path):
    made.write(tmp_path, {"w": made.workflow()})
    of_workflows = cli("plan", "check", "w", "--json").json["properties"]
    assert set(sarif._PROPERTY_TEXTS) == {*BUILT_IN, *of_workflows}


def test_a_fingerprint_follows_the_step_and_not_its_line(cli, tmp_path):
    def fingerprint(path, text):
        made.write(tmp_path, {path: text})
        (result,) = check(cli, path)["results"]
        return result["partialFingerprints"]["primaryLocationLineHash"]

    first = fingerprint("p", plan("a"))
    assert fingerprint("p", plan("a", blank_lines=3)) == first
    assert first not in (fingerprint("p", plan("b")), fingerprint("q", plan("a")))
    assert fingerprint("p", "[") == fingerprint("p", "\n\n [")


def test_equal_results_have_different_fingerprints():
    result = SarifResult(SarifRule("r", "S.", "D.", "H."), "info", "Text.", SarifLocation("p"))
    first, second = sarif_log([result, result], "1")["runs"][0]["results"]
    assert first["partialFingerprints"] != second["partialFingerprints"]
    assert first["level"] == "note"
