import json
from functools import reduce

import pytest

import cartex
from cartex.author.cartridge_file import Draft
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.parsing.spdx import is_spdx_expression
from support import made, variants

GONE = object()
PARENT = {
    "artifactType": "workflow",
    "publisherId": "org.other",
    "id": "a",
    "digest": "sha256:" + "1" * 64,
    "relation": "fork",
}


def errors(data):
    return {finding.code for finding in cartex.lint(data).findings if finding.severity == "error"}


def changed(document, path, value):
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("/"))
    holder = reduce(lambda item, step: item[step], steps, document)
    if value is GONE:
        del holder[last]
    elif last == "+":
        holder.append(value)
    else:
        holder[last] = value
    return json.dumps(document).encode()


def test_the_examples_pass():
    assert (
        errors(json.dumps(made.workflow()).encode())
        == errors(json.dumps(made.graph()).encode())
        == set()
    )


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        ("license", GONE, "metadata-missing"),
        ("description", "Too short", "metadata-missing"),
        ("license", "MIT or so", "license-invalid"),
        ("version", "1.0", "schema-invalid"),
        ("homepage", None, "schema-invalid"),
        ("$schema", "x", "schema-invalid"),
        ("nodes/0/completion", GONE, "schema-invalid"),
        ("nodes/0/action", "Read ~/notes first", "acx-scan"),
        ("nodes/0/action", "Revert " + "1a" * 20, "acx-scan"),
        ("extensions", {"org.example": {"payloadSize": 1}}, "acx-scan"),
        ("nodes/0/agent", "wroker", "reference-unknown"),
        ("nodes/+", made.task("write"), "id-duplicate"),
        ("nodes/+", made.task("island"), "node-unreachable"),
        ("start", "nowhere", "reference-unknown"),
        ("variables", [], "reference-unknown"),
        ("limits", GONE, "loop-unbounded"),
        ("edges/1/when", "review == done", "schema-invalid"),
        ("edges/1/when", {"always": True, "racAvailable": "x"}, "schema-invalid"),
        ("edges/+", {"from": "end", "to": "write"}, "terminal-has-edges"),
        ("edges/+", {"from": "write", "to": "end"}, "branch-unconditional"),
        ("nodes/2/event", "handoff", "node-no-end"),
        ("lineage", {"parents": [PARENT, PARENT]}, "id-duplicate"),
    ],
)
def test_each_workflow_rule(path, value, code):
    assert errors(changed(made.workflow(), path, value)) == {code}


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        ("actors/+", {"id": "idle", "kind": "human", "description": "x"}, "declaration-unused"),
        ("actors/0/cardinality", {}, "schema-invalid"),
        ("knowledge/0/content", "the brief itself", "schema-invalid"),
        ("knowledge/0/freshness", {"mode": "periodic", "description": "x"}, "schema-invalid"),
        ("routes/0/carries", ["gossip"], "reference-unknown"),
        ("routes/0/to", ["lead"], "route-invalid"),
        ("routes/0/expects", GONE, "route-invalid"),
        ("routes/0/returns", ["brief"], "route-invalid"),
        ("routes/0/triggers", [{"type": "event"}], "schema-invalid"),
        (
            "routes/+",
            made.graph()["routes"][1] | {"id": "back", "intent": "direct", "carries": ["brief"]},
            "direction-conflict",
        ),
        ("loops/0/workflowRef/digest", GONE, "workflow-unpinned"),
        ("loops/1/exports", ["status"], "convergence-invalid"),
        ("routes/1/carries", ["status"], "convergence-invalid"),
        ("convergence/0/outputs", ["status"], "convergence-invalid"),
    ],
)
def test_each_graph_rule(path, value, code):
    assert code in errors(changed(made.graph(), path, value))


def test_a_finding_says_where_and_offers_the_nearest_key():
    (finding,) = cartex.lint(changed(made.workflow(), "nodes/0/aproval", "always")).findings[:-1]
    assert finding.where == "nodes[0].aproval"
    assert "Did you mean 'approval'?" in finding.message


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ("MIT", True),
        ("(MIT OR GPL-2.0+ WITH x) AND ORBIT", True),
        ("MIT OR", False),
        ("(MIT", False),
        ("AND", False),
        ("A B", False),
        ("MIT or ISC", False),
        ("()", False),
        ("(OR MIT)", False),
        ("(MIT OR)", False),
        ("my_own", False),
        ("(" * 20_000 + "MIT" + ")" * 20_000, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_spdx_syntax(text, valid):
    assert is_spdx_expression(text) == valid


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        (lambda d: d.files.pop("rom/package-spec.json"), "profile-invalid"),
        (
            lambda d: d.files.update({"rom/manifest/harness-requirements.json": b"hello"}),
            "json-invalid",
        ),
        (lambda d: d.files.update({"rom/skills/review/__init__.py": b""}), "path-not-portable"),
        (lambda d: d.files.update({"rom/skills/review/skill.md": b""}), "name-collision"),
        (lambda d: d.files.pop("rom/skills/review/SKILL.md"), "skill-invalid"),
        (lambda d: d.meta.pop("acx.artifact_version"), "name-invalid"),
        (lambda d: d.meta.update({"acx.spec_version": "9"}), "profile-invalid"),
        (
            lambda d: d.memories.update(m1=d.memories["m1"].replace("true", "false")),
            "schema-invalid",
        ),
    ],
)
def test_each_package_rule(edit, code, cartridge):
    draft = Draft.of(Cartridge(cartridge))
    assert errors(draft.to_bytes()) == set()
    edit(draft)
    assert errors(draft.to_bytes()) == {code}


def test_save_rows_are_not_fit_to_publish(cartridge):
    assert errors(variants.ORDINARY_CARTRIDGES["SAVE rows"](cartridge)) == {"save-zone-present"}
