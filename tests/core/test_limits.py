"""Input past a limit is refused by name. tests/benchmarks/limits.py measures what that costs."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cartex
from cartex import Refused
from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.skills import ORIGINALS, read_skills
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing import nesting, yamltext
from cartex.system.settings import read_toml
from support import made

TEXT = st.text('[]{}"\\é', max_size=5)
VALUES = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3)
)


@pytest.mark.parametrize("piece", [3, 1000])
def test_the_depth_of_a_text_is_that_of_its_value(piece, monkeypatch):
    monkeypatch.setattr(nesting, "_PIECE", piece)

    @given(VALUES, st.integers(0, 20))
    def check(value, around):
        text = "[" * around + json.dumps(value, ensure_ascii=False) + "]" * around
        assert nesting.json_depth(text, 1000) == around + nesting.value_depth(value)

    check()


TOML_OF_DEPTH = {
    "lists": lambda n: "a = " + "[" * (n - 1) + "]" * (n - 1),
    "dotted key": lambda n: "a." * (n - 1) + "a = 1",
    "quoted key": lambda n: '"a".' * (n - 1) + "a = 1",
    "table": lambda n: "[" + "a." * (n - 2) + "a]",
    "both": lambda n: "[" + "a." * 49 + "a]\n" + "b." * (n - 51) + "b = 1",
}


@pytest.mark.parametrize("name", TOML_OF_DEPTH)
def test_toml_nests_up_to_the_limit(name, tmp_path):
    make, most = TOML_OF_DEPTH[name], LIMITS.document_depth
    made.write(tmp_path, {"at": make(most), "past": make(most + 1)})
    assert nesting.value_depth(read_toml(tmp_path / "at")) == most
    with pytest.raises(Refused, match="document_depth"):
        read_toml(tmp_path / "past")


def test_toml_text_comments_and_numbers_are_no_nesting():
    noise = "[{a." * 200
    text = f"""a = "\\"{noise}" # '{noise}\nb = '''\n''{noise}'''''\nc = \"""\n""{noise}\"""\n"""
    text += f"d = '{noise}'\ne = [{'1.5, ' * 200}]"
    assert nesting.toml_depth(text, 100) == nesting.value_depth(tomllib.loads(text)) == 2


def test_an_alias_bomb_in_frontmatter_is_not_mended_into_text():
    bomb = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
    with pytest.raises(Refused, match="document_bytes"):
        read_skill_text(f"---\na0: &a0 x\n{bomb}---\n".encode())


def test_the_first_mapping_merged_wins():
    text = "a: &a {k: 1}\nb: &b {k: 2, j: 2}\nc: {<<: [*a, *b]}"
    assert yamltext.parse(text).value["c"] == {"k": 1, "j": 2}


def test_a_cartridges_document_past_the_limit_is_never_read():
    unreadable = StoredFile(ORIGINALS, LIMITS.document_bytes + 1, None, 1, None)
    with pytest.raises(Refused, match="document_bytes"):
        read_skills({ORIGINALS: unreadable})


def test_a_plan_past_a_limit_is_not_read_again_for_a_line(monkeypatch):
    monkeypatch.delattr(yamltext, "parse")
    plan = {"plan": "p", "nodes": [{"id": name, "action": "run"} for name in "ab"]}
    (finding,) = cartex.check_plan(json.dumps(plan).encode(), limits=Limits(plan_steps=1)).findings
    assert "plan_steps" in finding.message


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_yaml_steps_are_counted_before_they_are_parsed(indent, end, monkeypatch):
    step = ("- id: s{}", "  action: run", "  resources:", "  - a", "# - b")
    steps = [indent + line.format(number) for number in range(3) for line in step]
    data = end.join(["plan: p", "steps: # Three.", "", *steps, "inputs:", "- x", "- y"]).encode()
    assert cartex.check_plan(data, limits=Limits(plan_steps=3)).ok
    monkeypatch.delattr(yamltext, "parse")
    for check in (cartex.check_plan, cartex.lint):
        assert "plan_steps" in check(data, limits=Limits(plan_steps=2)).findings[0].message


def test_yaml_too_deep_for_either_parser_is_refused_by_the_limit():
    with pytest.raises(Refused, match=r"line 2: .*document_depth"):
        yamltext.parse("a: 1\nx: " + "[" * 5000)


def test_words_about_nesting_in_broken_yaml_are_not_taken_for_the_limit():
    with pytest.raises(Refused, match="Put quotes around"):
        yamltext.parse("description: Reduce nesting depth: use early returns")


def plan_with(steps=3, **more):
    nodes = [{"id": f"s{number}", "action": "run"} for number in range(steps)]
    return json.dumps({"plan": "p", "nodes": nodes, **more}).encode()


@pytest.mark.parametrize("call", [cartex.lint, cartex.inspect])
@pytest.mark.parametrize(
    ("data", "name", "enough"),
    [
        (plan_with(steps=3), "plan_steps", 3),
        (plan_with(properties={"deep": "!" * 9 + "true"}), "document_depth", 20),
        (plan_with(properties={"deep": "!" * 59 + "true"}), "document_depth", 120),
    ],
    ids=["steps", "lowered depth", "raised depth"],
)
def test_lint_and_inspect_honour_the_limits_that_they_are_given(call, data, name, enough):
    def refusals(limit):
        findings = call(data, limits=Limits(**{name: limit})).findings
        return [finding for finding in findings if f"the limit {name}" in finding.message]

    assert not refusals(enough)
    assert refusals(enough - 1)
