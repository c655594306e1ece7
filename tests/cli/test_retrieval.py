import json
import shutil
from pathlib import Path

import pytest

from support import made
from support.outside import run, sample
from support.web import served

INCIDENTS = "data/artifacts/cartridges/org.example.starter/incident-response/1.0.0/cartridge.acx"


def test_an_exchange_gives_the_same_hits_as_a_folder_and_over_http(cli, starter):
    hits = cli("search", "commit message", "--in", starter, "--json").lines
    assert [(h["kind"], h["id"], h["version"]) for h in hits if h["id"] == "commit-messages"] == [
        ("cartridge", "commit-messages", "1.1.0")
    ]
    assert hits[0]["id"] == "commit-messages"
    with served(starter) as url:
        assert cli("search", "commit message", "--in", url, "--json").lines == hits
    assert "in all" in cli("search", "commit", "--in", starter, "--explain").out
    assert cli("search", "xylophone", "--in", starter, "--json").out == ""


def test_a_changed_shard_is_refused(cli, starter, tmp_path):
    for path in shutil.copytree(starter, tmp_path / "copy").glob("data/search/*/*.json"):
        path.write_bytes(
            path.read_bytes().replace(b"Writes", b"Steals").replace(b"commit", b"commix")
        )
    assert "file-changed" in cli("search", "commit", "--in", "copy", status=1).err


def test_withdrawn_artifacts_are_found_only_on_request(cli, tmp_path):
    cli("add", made.skill(tmp_path), "--publisher", "org.example")
    cli("status", "org.example/review@1.0.0", "--withdraw", "--reason", "It is out of date.")
    cli("build")
    assert cli("search", "review", "--in", "dist/exchange", "--json").lines == []
    assert (
        cli("search", "review", "--in", "dist/exchange", "--withdrawn", "--json").json["status"]
        == "withdrawn"
    )


def test_a_skills_own_description_counts_beside_the_cartridges(cli, tmp_path):
    files = {
        "SKILL.md": "---\nname: tuner\ndescription: Tune a xylophone.\n---\nListen.\n",
        "cartridge.toml": 'description = "Tools for the orchestra."\n',
    }
    made.write(tmp_path / "tuner", files)
    cli("add", "tuner", "--publisher", "org.example")
    cli("build")
    for word in ("xylophone", "orchestra"):
        assert cli("search", word, "--in", "dist/exchange", "--json").json["id"] == "tuner"
    assert cli("route", "tune my xylophone", "--in", "dist/exchange").out == "tuner\n"


def test_searching_inside_a_cartridge_and_an_export(cli, starter):
    hits = cli("search", "postmortem", "--in", starter / INCIDENTS, "--json").lines
    assert (hits[0]["kind"], "postmortem" in hits[0]["id"]) == ("skill", True)
    assert (
        "**数据库**"
        in cli("search", "数据库", "--in", sample("oacs/memories.json"), "--json").json["snippet"]
    )


@pytest.mark.parametrize(
    ("request_", "skill"),
    [
        ("write a commit message for my staged changes", "commit-messages"),
        ("this test is flaky in CI", "flaky-tests"),
        ("please review my pull request", "code-review"),
        ("what is the weather in Lisbon tomorrow", None),
        ("change", None),
    ],
)
def test_route_names_one_skill_or_abstains(cli, starter, request_, skill):
    assert (
        cli("route", request_, "--in", starter, "--json", status=int(not skill)).json["skill"]
        == skill
    )


def test_context_keeps_to_budget_scope_and_grants(cli, tmp_path):
    memories = [
        made.memory("short", "Release on Monday."),
        made.memory("long", "release " * 5 + "发布前必须备份数据库。" * 4),
        made.memory("guess", "A release may fail.", 3),
        made.memory("deep", "A release is doomed.", 5),
        made.memory("far", "Release the payroll.", scope=["hr"]),
        made.memory("leak", "Release with password=hunter2"),
        made.memory("other", "Lunch is at noon."),
    ]
    grant = {
        "id": "g",
        "subject_actor_id": "a",
        "issuer_actor_id": "r",
        "status": "active",
        "scope": ["*"],
    }
    made.write(
        tmp_path,
        {
            "m": memories,
            "g": grant | {"allowed_operations": ["memory.read"], "memory_depth_allowed": 3},
        },
    )
    build = (
        "context",
        "build",
        "release",
        "--in",
        "m",
        "g",
        "--budget",
        40,
        "--scope",
        "project",
        "--json",
    )
    cli(*build, status=2)
    result = cli(*build, "--actor", "a").json
    fates = {p["id"]: p["included"] or p["reason"] for p in result["passages"]}
    assert {name for name, fate in fates.items() if fate is True} == {"short", "guess"}
    for name, why in {"long": "tokens", "deep": "D3", "far": "scope", "leak": "secret"}.items():
        assert why in fates[name]
    assert result["tokens"] <= 40
    assert (
        cli("capsule", "inspect", result["path"], "--json").json["capsules"][0]["hypotheses"][0][
            "id"
        ]
        == "guess"
    )


def test_context_from_an_exchange_is_a_capsule_that_acs_accepts(cli, starter, tmp_path):
    result = cli(
        "context",
        "build",
        "add an index without locking the table",
        "--in",
        starter,
        "--budget",
        300,
        "--json",
    ).json
    assert "sql-migrations" in result["passages"][0]["source"]
    assert 0 < result["tokens"] <= 300
    Path("capsule.json").write_text(json.loads(Path(result["path"]).read_text())["capsule"])
    assert json.loads(
        run(
            "acs", "capsule", "validate", "--file", "capsule.json", "--db", "s/oacs.db", "--json"
        ).stdout
    )["valid"]
