"""`cartex route --check`: skills that can't be told apart, or that miss their trigger examples."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.search.triggers import read_examples
from support import made

DEPLOY = "Deploy the service to a cluster."


@pytest.fixture
def skills(tmp_path):
    examples = [
        {"query": "write the release notes", "should_trigger": True},
        {"query": "deploy the service", "should_trigger": True},
        {"query": "xylophone", "should_trigger": True},
        {"query": "release notes from commits", "should_trigger": False},
        {"query": "bake bread", "should_trigger": False},
    ]
    folder, files = tmp_path / "skills", {"evals/triggers.json": json.dumps(examples)}
    made.skill(folder, "changelog", files, description="Write release notes from commits.")
    made.skill(folder, "deploy-east", description=DEPLOY)
    made.skill(folder, "deploy-west", description=DEPLOY)
    return folder


def test_a_folder_and_its_exchange_get_the_same_report(cli, skills):
    report = cli("route", "--check", "--in", skills, "--json", status=1).json
    assert report["look_alikes"] == [
        {"skill": "deploy-east", "rivals": ["deploy-west"]},
        {"skill": "deploy-west", "rivals": ["deploy-east"]},
    ]
    assert [(miss["request"], miss["best_match"]) for miss in report["missed_examples"]] == [
        ("deploy the service", "deploy-east"),
        ("xylophone", None),
        ("release notes from commits", "changelog"),
    ]
    cli("add", *sorted(skills.iterdir()), "--publisher", "org.example")
    cli("build")
    assert cli("route", "--check", "--in", "dist/exchange", "--json", status=1).json == report
    text = cli("route", "--check", "--in", skills, status=1).out
    assert "changelog loses its own example to deploy-east:\n  deploy the service\n" in text
    assert "Checked 3 skills and 5 trigger examples: 2 alike, 3 missed." in text


def test_what_cannot_be_read_is_named_and_does_not_pass(cli, skills, tmp_path):
    cli("route", "--check", "--in", skills / "deploy-east")
    made.write(skills / "deploy-east", {"evals/evals.json": "{"})
    assert (
        "evals/evals.json" in cli("route", "--check", "--in", skills / "deploy-east", status=1).out
    )
    (tmp_path / "empty").mkdir()
    assert "no skill" in cli("route", "--check", "--in", "empty", status=2).err
    cli("route", "--in", skills, status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"skill_name": "a", "evals": [{"id": 1, "prompt": "Café"}]}, [("Café", True)]),
        ({"cases": [{"question": "x", "expected_skill": "a"}]}, [("x", True)]),
        ([{"question": "x", "expected_skill": None}], [("x", False)]),
        ([{"question": "x", "expected_skill": "b"}], [("x", False)]),
        ({"results": [1]}, []),
    ],
)
def test_each_form_of_examples_is_read(content, expected, encoding):
    assert read_examples(json.dumps(content, ensure_ascii=False).encode(encoding), "a") == expected


KEYS = st.sampled_from(["evals", "cases", "query", "prompt", "should_trigger", "expected_skill"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from(["", " ", "a"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(VALUES)
def test_any_json_gives_only_usable_examples(value):
    for request, should_trigger in read_examples(json.dumps(value).encode(), "a"):
        assert (request, type(should_trigger)) == ("a", bool)
