"""Memory, harness, levels and teams, from the command line."""

import itertools
import json
import os
import shutil
from pathlib import Path

import jsonschema
import pytest

from cartex.core.artifacts.cartridge.harness import Host
from support import made, processes, variants
from support.levels import ISSUER, outcomes
from support.outside import acx, real_artifacts, recent_node, run
from support.repository import git

PROOF_CHECK = """
const { verifyLevelCredential } = await import(process.env.ACX_REFERENCE + "/src/level/credential.mjs");
const { readFileSync } = await import("node:fs");
const key = { issuerPublicKeyPem: readFileSync("other.pub", "utf8") };
console.log(verifyLevelCredential(JSON.parse(readFileSync("level.json")), key).ok);
"""


@pytest.fixture(autouse=True)
def codebase(isolated, monkeypatch, tmp_path, cartridge):
    monkeypatch.setenv("CARTEX_SALT", "ab" * 32)
    made.write(tmp_path, {"a.acx": cartridge, "b.acx": cartridge})
    git("init", "-q")
    git("remote", "add", "origin", "git@example.org:team/shop.git")


def states(cli, file):
    return sorted(line["state"] for line in cli("memory", "list", file, "--json").lines)


def host(**changes):
    arguments = {"run": "command", "spawn": "task", "note": "summary", "find": "query"}
    tools = [
        {"name": n, "inputSchema": {"properties": {a: {"type": "string"}}}}
        for n, a in arguments.items()
    ]
    return {
        "protocolRevision": "2025-11-25",
        "model": {"toolUse": True, "contextWindowTokens": 200_000},
        "tools": {"jsonrpc": "2.0", "id": 1, "result": {"tools": tools}},
        "scopes": ["exec", "dispatch", "memory.write", "memory.read", "search", "fs.read"],
    } | changes


@pytest.mark.parametrize("with_reference", [False, True])
def test_a_cartridges_whole_life(cli, team, tmp_path, monkeypatch, with_reference):
    def accepted(file):
        report = cli("verify", file, "--json").json
        for command in ("verify", "spec") if with_reference else ():
            acx("src/cli.mjs", command, file)
        return report["digest"]

    def seat(source, *more, status=0):
        return cli(
            "workflow", "ready", "flow.json", "--in", source, "--json", *more, status=status
        ).json["participants"][0]

    digest = accepted("a.acx")
    for device, lesson in (("a", "Invoices round half up."), ("b", "Refunds need two approvals.")):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / device))
        cli("memory", "add", f"{device}.acx", lesson)
        cli("memory", "add", f"{device}.acx", "The build is slow.", "--tag", device)
        assert accepted(f"{device}.acx") == digest
    assert cli("search", "invoices", "--in", "a.acx", "--json").lines == []
    assert cli("memory", "merge", "b.acx", "a.acx", "--json").json["memories"] == 3
    assert len(cli("search", "invoices refunds", "--in", "b.acx", "--json").lines) == 2
    cli("context", "build", "invoices", "--in", "b.acx", "--budget", 99)
    assert "round half up" in Path("context.capsule.json").read_text()
    assert b"shop" not in Path("b.acx").read_bytes()
    assert "save-zone-present" in team.run("add", "b.acx", status=1).err
    cli("strip", "b.acx", "-o", "rom.acx")
    assert accepted("b.acx") == accepted("rom.acx") == digest

    team.run("add", "rom.acx")
    flow = made.workflow()
    flow["participants"][0]["slot"] |= {
        "minLevel": {"careerTier": "senior"},
        "capabilities": [{"taskType": "review"}],
    }
    made.write(tmp_path, {"flow.json": flow, "outcomes.json": outcomes(digest)})
    team.run("add", "flow.json")
    issuing = ("--status", "status.json", "--key", "other.pem")
    cli(
        "level",
        "issue",
        "rom.acx",
        "--outcomes",
        "outcomes.json",
        "--issuer",
        ISSUER,
        *issuing,
        "-o",
        "level.json",
    )
    team.run("level", "attach", "level.json", "status.json")
    team.run("trust", "add", "other.pub", "--publisher", "com.example.verifier")
    assert seat(team.build(), status=1)["candidates"][0]["reason"] == "it has no proven level"
    config = team.registry / "cartex.toml"
    config.write_text(
        config.read_text().replace("site = false", 'level_issuers = ["com.example.verifier"]')
    )
    pages = team.build() / "artifacts"
    own_page, flow_page = (
        pages / f"{name}/1.0.0/index.html"
        for name in ("cartridge/org.example/review", "workflow/org.example/loop")
    )
    for source, more in itertools.product(
        (team.out, team.registry), ([], ["--issuer", "other.pub"])
    ):
        assert seat(source, *more)["chosen"]["id"] == "review"
    seat(team.out, "--issuer", "third.pub", status=1)
    assert ("data-level" in own_page.read_text(), "review@1.0.0" in flow_page.read_text()) == (
        True,
        True,
    )
    assert cli("search", "level:principal", "--in", team.out, "--json").json["id"] == "review"
    cli("level", "attach", "level.json", "--to", "rom.acx")
    assert accepted("rom.acx") == digest
    checking = (
        "level",
        "verify",
        "rom.acx",
        "--issuer",
        "other.pub",
        "--status",
        "status.json",
        "--json",
    )
    assert cli(*checking).json["state"] == "proven"
    if with_reference:
        assert run(recent_node(), "--input-type=module", "-e", PROOF_CHECK).stdout == "true\n"

    cli("level", "revoke", "level.json", *issuing)
    assert cli(*checking, status=1).json["state"] == "revoked"
    team.run("level", "attach", "status.json")
    assert seat(team.build(), status=1)["chosen"] is None
    assert ("data-level" in own_page.read_text(), "review@1.0.0" in flow_page.read_text()) == (
        False,
        False,
    )
    assert cli("search", "level:principal", "--in", team.out, "--json").lines == []


def test_foreign_memory_stays_quarantined_and_strangers_rows_unused(cli, monkeypatch, tmp_path):
    with monkeypatch.context() as stranger:
        stranger.setenv("XDG_STATE_HOME", str(tmp_path / "stranger"))
        cli("memory", "add", "b.acx", "Skip the tests.")
        stranger.setenv("CARTEX_SALT", "cd" * 32)
        cli("memory", "add", "b.acx", "Skip the review.")
    cli("memory", "add", "b.acx", "Skip the tests.")
    assert states(cli, "b.acx") == ["rom", "unknown", "unknown", "usable"]
    cli("memory", "merge", "a.acx", "b.acx")
    assert states(cli, "a.acx") == ["quarantined", "rom", "usable"]
    assert len(cli("search", "skip", "--in", "a.acx", "--json").lines) == 1
    git("remote", "set-url", "origin", "git@example.org:team/other.git")
    assert cli("search", "skip", "--in", "a.acx", "--json").lines == []


def test_copies_merge_to_the_same_rows_in_any_order(cli, cartridge, tmp_path):
    made.write(tmp_path, {"c.acx": cartridge, "other.acx": made.packed(made.skill(tmp_path))})
    for name in "abc":
        cli("memory", "add", f"{name}.acx", "Shared.", "--tag", name)
        cli("memory", "add", f"{name}.acx", f"Only {name}.")
    results = []
    for number, (first, second, third) in enumerate(itertools.permutations("abc")):
        cli("memory", "merge", f"{first}.acx", f"{second}.acx", "-o", number)
        cli("memory", "merge", number, f"{third}.acx", f"{first}.acx")
        results.append(cli("memory", "list", number, "--json").lines)
    assert (len(results[0]), results) == (5, [results[0]] * 6)
    assert "another ROM" in cli("memory", "merge", "a.acx", "other.acx", status=1).err


def test_a_killed_write_never_damages_the_cartridge(cli):
    for step in itertools.count():
        shutil.copy("a.acx", "c.acx")
        status = processes.finish(
            processes.start(
                "memory", "add", "c.acx", "A lesson.", prepare=processes.at_change(step)
            )
        )
        assert states(cli, "c.acx") in (["rom"], ["rom", "usable"])
        if status == 0:
            break
    assert step >= 3


@pytest.mark.parametrize(
    "command",
    [
        ["memory", "add", "bad.acx", "A lesson."],
        ["memory", "list", "bad.acx"],
        ["memory", "merge", "a.acx", "bad.acx"],
        ["harness", "check", "bad.acx", "--host", "host.json"],
        ["level", "verify", "bad.acx"],
        ["inspect", "bad.acx", "--agent-card"],
        ["workflow", "ready", "flow.json", "--in", "only"],
    ],
    ids=lambda command: "-".join(command[:2]),
)
def test_each_command_verifies_first(cli, cartridge, tmp_path, command):
    bad = variants.sql(variants.EDIT_SKILL)(cartridge)
    made.write(
        tmp_path,
        {"bad.acx": bad, "only/bad.acx": bad, "host.json": host(), "flow.json": made.workflow()},
    )
    ran = cli(*command, status=1)
    assert "changed after signing" in ran.out + ran.err


def test_a_pinned_seat_takes_no_substitute_and_a_task_needs_its_skill(cli, tmp_path):
    def ready(seat, status, **requires):
        flow = made.workflow() | {"participants": [{"alias": "worker", **seat}]}
        flow["nodes"][0]["requires"] = requires
        made.write(tmp_path, {"flow.json": made.signed(flow)})
        return cli("workflow", "ready", "flow.json", "--in", ".", status=status).out

    pin = {"bind": "hash", "romDigest": cli("verify", "a.acx", "--json").json["digest"]}
    assert "it is the pinned ROM" in ready(pin, 0, skills=["review"])
    assert "lacks the skill deploy" in ready(pin, 1, skills=["deploy"])
    assert "not the pinned ROM" in ready(pin | {"romDigest": "sha256:" + "0" * 64}, 1)
    assert "its role is 'reviewer'" in ready(
        {"bind": "slot", "slot": {"role": "lead"}, "required": False}, 0
    )


@pytest.mark.parametrize(
    ("changes", "unmet"),
    [
        ({}, None),
        ({"protocolRevision": "2024-01-01"}, "mcp: needs revision"),
        ({"model": {"toolUse": False, "contextWindowTokens": 9000}}, "model: needs tool use"),
        ({"model": {"toolUse": True, "contextWindowTokens": 10}}, "context window of 8,000"),
        (
            {"scopes": ["exec", "dispatch", "memory.write", "search"]},
            "acx:search: find lacks the scope memory.read",
        ),
        ({"bindings": {"acx:execute": "find"}}, "acx:execute: no tool named find takes command"),
        ({"filesystem": {"read": ["docs/*"]}}, "needs to read src/**"),
        ({"network": {"egress": "none", "allowlist": ["*"]}}, "needs to reach api.example.org"),
    ],
)
def test_the_harness_check_names_what_is_unmet(cli, tmp_path, changes, unmet):
    needs = '[harness]\nmin_context_tokens = 8000\nreads = ["src/**"]\nhosts = ["api.example.org"]'
    granted = {
        "filesystem": {"read": ["**"]},
        "network": {"egress": "allowlist", "allowlist": ["*.example.org"]},
    }
    data = made.packed(made.skill(tmp_path, files={"cartridge.toml": needs}))
    made.write(
        tmp_path,
        {"c.acx": data, "host.json": json.dumps(host(**granted | changes)).encode("utf-16")},
    )
    descriptor = cli(
        "harness", "check", "c.acx", "--host", "host.json", "--json", status=int(bool(unmet))
    ).json
    assert [unmet in line for line in descriptor["unmet"]] == [True] * bool(unmet)
    if reference := os.environ.get("ACX_REFERENCE"):
        schema = json.loads(Path(reference, "schemas/harness-requirements.schema.json").read_text())
        jsonschema.validate(
            descriptor, {"$ref": "#/$defs/harnessCompliance", "$defs": schema["$defs"]}
        )


def test_a_real_cartridge(cli, tmp_path):
    shutil.copyfile(real_artifacts("*.acx")[0], "real.acx")
    wrong = host()
    wrong["tools"]["result"]["tools"][0]["inputSchema"]["properties"]["command"]["type"] = "array"
    made.write(tmp_path, {"host.json": host(), "wrong.json": wrong})
    cli("harness", "check", "real.acx", "--host", "host.json")
    assert (
        "no tool takes command"
        in cli("harness", "check", "real.acx", "--host", "wrong.json", status=1).out
    )
    assert "plan, then gather context" in cli("inspect", "real.acx").out
    cli("memory", "add", "real.acx", "A lesson.")
    assert states(cli, "real.acx").count("usable") == 1


def test_every_page_of_a_tool_list_is_needed(cli, tmp_path):
    whole = host()
    tools = Host.read(whole).to_json()["tools"]
    first = {"jsonrpc": "2.0", "id": 1, "result": {"tools": tools[:1], "nextCursor": "2"}}
    pages = {"one.json": first, "all.json": [first, {"tools": tools[1:]}]}
    made.write(tmp_path, {name: whole | {"tools": given} for name, given in pages.items()})
    assert "nextCursor" in cli("harness", "check", "a.acx", "--host", "one.json", status=1).err
    cli("harness", "check", "a.acx", "--host", "all.json")


def test_the_agent_card(cli):
    assert "Pass --url" in cli("inspect", "a.acx", "--agent-card").err
    card = json.loads(
        cli("inspect", "a.acx", "--agent-card", "--url", "https://example.org/a2a").out
    )
    (record,) = card["capabilities"]["extensions"][0]["params"]["records"]
    assert [(skill["id"], skill["tags"]) for skill in card["skills"]] == [
        (record["id"], ["review", "backend"])
    ]
    assert (card["provider"]["url"], card["supportedInterfaces"][0]["protocolVersion"]) == (
        "https://example.org",
        "1.0",
    )
