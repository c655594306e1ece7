"""Edits that the Studio makes to a draft's text, and where it says that findings are."""

import json
import random
from datetime import UTC, datetime

import pytest

from cartex.author.scaffold import DRAFTS
from cartex.core.base.findings import UsageError
from cartex.core.parsing import yamltext
from cartex.core.review import drafts
from cartex.core.review.draft_text import rewrite
from cartex.core.trust.context import Context

CONTEXT = Context(datetime(2026, 1, 1, tzinfo=UTC), None)
COMMENTED = """\
# Reviewed by the night shift.
plan: tidy  # Keep this name.
description: |
  Two lines
  of text.
steps:
- id: ask
  action: ask_user
  authorizes: wipe
# The dangerous one.
- id: wipe
  action: delete_all
  after:
    - ask  # Never without this.
- {action: report, after: wipe}
- action: log
  after: step_3
"""


def template(kind):
    return DRAFTS[kind].content("mine").decode()


def change(text, action, **fields):
    return drafts.edit_diagram(text, {"action": action, **fields}, CONTEXT).text


def edges(text):
    return [(edge.source, edge.target) for edge in drafts.review(text, CONTEXT).edges]


def test_edits_keep_the_comments_and_layout_of_yaml():
    added = change(COMMENTED, "add-node", type="step", name="no", after="ask")
    assert added == COMMENTED + '- id: "no"\n  action: name_a_tool\n  after: [ask]\n'
    assert change(added, "remove-node", id="no") == COMMENTED
    joined = change(COMMENTED, "add-edge", source="step_4", target="wipe")
    assert joined == COMMENTED.replace("this.\n", "this.\n    - step_4\n")
    renamed = drafts.edit(COMMENTED, ["plan"], {"value": "a: b"}, CONTEXT)
    assert renamed == COMMENTED.replace("tidy", '"a: b"')


def test_removing_a_step_removes_its_mentions_and_renames_no_other():
    text = change(COMMENTED, "remove-node", id="wipe")
    assert "wipe" not in text
    assert edges(text) == [("step_3", "step_4")]


def test_an_edit_of_one_alias_leaves_the_other():
    text = "plan: p\nsteps:\n- {action: a, locks: &l [x]}\n- {action: b, locks: *l}\n"
    edited = drafts.edit(text, ["steps", 0, "locks", 0], {"value": "y"}, CONTEXT)
    assert [step["locks"] for step in yamltext.parse(edited).value["steps"]] == [["y"], ["x"]]


@pytest.mark.parametrize("seed", range(4))
def test_any_edit_of_yaml_gives_yaml_with_the_new_value(seed):
    chance, text = random.Random(seed), COMMENTED
    values = [
        "",
        "null",
        "1e3",
        "é #x",
        "a\nb",
        "- x",
        1,
        2.5,
        True,
        None,
        [],
        {},
        ["x"],
        {"k": []},
    ]
    for _ in range(25):
        old = yamltext.parse(text).value
        new = json.loads(json.dumps(old))
        holder = chance.choice(new["steps"])
        key = chance.choice([*holder, "extra"])
        if key in holder and chance.random() < 0.3:
            del holder[key]
        else:
            holder[key] = chance.choice(values)
        text = rewrite(text, old, new)
        assert yamltext.parse(text).value == new
        assert text.startswith("# Reviewed by the night shift.\nplan: tidy  # Keep this name.\n")


@pytest.mark.parametrize("kind", ["plan", "workflow", "graph"])
def test_random_edits_leave_a_draft_that_is_drawn_whole(kind):
    chance, text = random.Random(kind), template(kind)
    for _ in range(25):
        report = drafts.review(text, CONTEXT)
        ids, before = [node.id for node in report.nodes], edges(text)
        assert report.diagram.count('class="cx-edge') == len(before)
        assert report.diagram.count("data-node") == len(ids)
        source, target = chance.sample(ids, 2)
        roll = chance.random()
        if roll < 0.3:
            text = change(text, "add-node", type=chance.choice(report.node_types), after=source)
            assert len(edges(text)) == len(before) + 1
        elif roll < 0.5 and len(ids) > 2:
            text = change(text, "remove-node", id=source)
            assert edges(text) == [pair for pair in before if source not in pair]
        elif (source, target) in before:
            edge = report.edges[before.index((source, target))]
            text = change(text, "remove-edge", source=source, target=target, path=edge.path)
            assert edges(text) == [pair for pair in before if pair != (source, target)]
        else:
            text = change(text, "add-edge", source=source, target=target)
            assert sorted(edges(text)) == sorted([*before, (source, target)])


@pytest.mark.parametrize("kind", ["plan", "workflow", "graph"])
def test_every_type_of_new_node_fits_the_schema(kind):
    text = template(kind)
    report = drafts.review(text, CONTEXT)
    for node_type in report.node_types:
        text = change(text, "add-node", type=node_type, after=report.nodes[0].id)
    assert "schema-invalid" not in {f.code for f in drafts.review(text, CONTEXT).findings}


@pytest.mark.parametrize(
    ("action", "fields", "reason"),
    [
        ("add-node", {"type": "step", "name": "ask"}, "is taken"),
        ("add-edge", {"source": "ask", "target": "ask"}, "two different nodes"),
        ("add-edge", {"source": "ask", "target": "wipe"}, "already leads"),
        ("remove-node", {"id": "gone"}, "no longer"),
        ("remove-edge", {"source": "wipe", "target": "ask", "path": ["steps", 0]}, "no longer"),
    ],
)
def test_an_impossible_edit_says_why(action, fields, reason):
    with pytest.raises(UsageError, match=reason):
        change(COMMENTED, action, **fields)


def test_a_finding_that_names_a_node_has_that_nodes_line():
    text = change(template("workflow"), "add-node", type="task", name="stray")
    (place,) = drafts.review(text, CONTEXT).places
    assert place.node == "stray"
    assert '"id": "stray"' in text.splitlines()[place.line]  # The line before it opens the object.


@pytest.mark.parametrize("kind", ["plan", "workflow", "graph"])
def test_a_draft_that_breaks_its_schema_is_reviewed_and_edited_without_a_crash(kind):
    chance = random.Random(kind)
    for _ in range(40):
        document = yamltext.parse(template(kind)).value
        holder = document
        if chance.random() < 0.8:
            lists = [document.get(key) for key in ("steps", "nodes", "edges", "actors", "routes")]
            holder = chance.choice(chance.choice([items for items in lists if items]))
        holder[chance.choice(list(holder))] = chance.choice(
            [None, 7, "x", [], [[]], {}, [{}], True]
        )
        text = json.dumps(document)
        for node in drafts.review(text, CONTEXT).nodes[:2]:
            remaining = drafts.review(change(text, "remove-node", id=node.id), CONTEXT).nodes
            assert node.id not in [other.id for other in remaining]
