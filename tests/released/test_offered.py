"""What a release offered is still offered. Additions are allowed."""

import re
import shlex

import pytest

import cartex
from released import json_output, python_names
from released.commands import describe_commands
from released.site_urls import site_urls, turn_site_on
from released.stored import RELEASES, offered
from support.outside import ROOT

PYTHON_NAMES = [
    (release, path) for release in RELEASES for path in offered(release, "python-names")
]
SCENARIOS = [(release, name) for release in RELEASES for name in offered(release, "json-keys")]


def assert_accepts_the_same_calls(old, new):
    by_name = {parameter["name"]: parameter for parameter in new}
    for position, parameter in enumerate(old):
        today = by_name.pop(parameter["name"], None)
        assert today, f"The parameter {parameter['name']} is gone."
        assert today["kind"] == parameter["kind"], parameter["name"]
        if parameter["kind"] not in ("KEYWORD_ONLY", "VAR_KEYWORD"):
            assert new.index(today) == position, f"The parameter {parameter['name']} has moved."
        if isinstance(parameter.get("default"), dict):  # A dataclass may gain fields.
            assert parameter["default"].items() <= today["default"].items()
        elif "default" in parameter:
            assert today.get("default") == parameter["default"], parameter["name"]
    for name, added in by_name.items():
        assert "default" in added or added["kind"].startswith("VAR_"), f"{name} must be optional."


@pytest.mark.parametrize(("release", "path"), PYTHON_NAMES)
def test_a_python_name_keeps_its_path_and_its_interface(release, path):
    old, definition = offered(release, "python-names")[path], python_names.load(path)
    if old["exported_as"]:
        assert old["exported_as"] in dir(cartex)
        assert getattr(cartex, old["exported_as"]) is definition
    for base in old["bases"]:
        assert issubclass(definition, python_names.load(base))

    new = python_names.describe(definition)
    assert_accepts_the_same_calls(old.get("parameters", []), new.get("parameters", []))
    assert old.get("values", {}).items() <= new.get("values", {}).items()
    assert set(old.get("fields", ())) <= set(new.get("fields", ()))
    assert set(old.get("properties", ())) <= {*new.get("properties", ()), *new.get("fields", ())}
    for name, parameters in old.get("methods", {}).items():
        assert name in new["methods"]
        assert_accepts_the_same_calls(parameters, new["methods"][name])


def accepts_the_same_values(old, new):
    return (
        new["takes_value"] == old["takes_value"]
        and old["default"] in (None, new["default"])
        and (old["required"] or not new["required"])
        and (new["repeats"] or not old["repeats"])
        and (not new["choices"] or (old["choices"] and set(old["choices"]) <= set(new["choices"])))
    )


def test_every_command_takes_the_same_arguments_and_flags(release):
    commands, broken = describe_commands(), []
    for name, old in offered(release, "commands").items():
        assert name in commands
        before, today = (
            command["flags"] | dict(enumerate(command["arguments"], 1))
            for command in (old, commands[name])
        )
        for key in before.keys() | today.keys():
            if key not in today:
                broken.append(f"{name}: {key} is gone")
            elif key not in before:
                broken += [f"{name}: {key} is new and required"] * today[key]["required"]
            elif not accepts_the_same_values(before[key], today[key]):
                broken.append(f"{name}: {key} was {before[key]}, and is {today[key]}")
    assert broken == []


@pytest.mark.parametrize(("release", "scenario"), SCENARIOS)
def test_json_output_keeps_its_keys(cli, release, scenario, restore, tmp_path, monkeypatch):
    missing = []
    with json_output.prepared(scenario, restore, tmp_path) as (root, addresses):
        for step in offered(release, "json-keys")[scenario]:
            monkeypatch.chdir(root / step["folder"])
            ran = cli(*shlex.split(step["command"].format(**addresses)), status=step["status"])
            if keys := set(step["keys"]) - set(json_output.key_paths(ran.out)):
                missing.append((step["command"], sorted(keys)))
    assert missing == []


def test_keys_are_listed_for_every_command_that_prints_json(release):
    steps = [step for steps in offered(release, "json-keys").values() for step in steps]
    recorded = [f"cartex {step['command']}" for step in steps if step["keys"]]
    for name, command in offered(release, "commands").items():
        if "--json" in command["flags"]:
            assert any(line.startswith(f"{name} ") for line in recorded), name


def test_every_finding_code_is_still_in_the_source(release):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "generator").rglob("*.py"))
    assert set(offered(release, "finding-codes")) - set(re.findall(r'"([\w-]+)"', source)) == set()


def test_a_built_site_keeps_its_urls(cli, release, files):
    turn_site_on(files)
    cli("build", "--out", "site")
    assert set(offered(release, "site-urls")) - set(site_urls(files / "site")) == set()
