"""The real agent hosts list what Cartex installs, unless Cartex warned that they won't."""

import json
import re

import pytest

from support import made, plugins
from support.loadable import FAULTY, LOADABLE
from support.peers import Peer

pytestmark = pytest.mark.peers


def listed_by_gemini(peer, project):
    done = peer.run("skills", "list", cwd=project)
    return set(re.findall(r"([^/]+)/SKILL\.md$", done.stdout + done.stderr, re.MULTILINE))


def listed_by_codex(peer, project):
    """Ask Codex's app server, as its editor extensions do. It has no command that lists skills."""
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "skills/list", "params": {"cwds": [str(project)]}},
    )
    with peer.start("app-server", cwd=project) as server:
        server.stdin.writelines(json.dumps(request) + "\n" for request in requests)
        server.stdin.flush()
        reply = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    (found,) = reply["result"]["data"]
    return {skill["path"].split("/")[-2] for skill in found["skills"]}


def listed_by_claude(peer, project):
    """Claude Code lists its skills in its first message, before it finds that it has no login."""
    arguments = ("--print", "Hello.", "--output-format=stream-json", "--verbose")
    return json.loads(peer.run(*arguments, cwd=project, status=None).stdout.split("\n")[0])[
        "skills"
    ]


LISTERS = {"claude": listed_by_claude, "codex": listed_by_codex, "gemini": listed_by_gemini}


def test_exactly_the_skills_that_a_host_skips_are_warned_about(cli, tmp_path, monkeypatch):
    files = {f"{name}/{path}": data for name, (path, data) in (LOADABLE | FAULTY).items()}
    made.write(tmp_path, {"all.acx": made.packed(made.write(tmp_path / "all", files))})
    project = made.write(tmp_path / "project", {"README.md": ""})
    monkeypatch.chdir(project)
    report = cli("install", "../all.acx", "--host=codex", "--host=gemini", "--json").json
    warned = {item["where"] for item in report["findings"] if item["code"] == "skill-not-loadable"}
    codex = listed_by_codex(Peer("codex", tmp_path / "home"), project)
    gemini = listed_by_gemini(Peer("gemini", tmp_path / "home"), project)
    assert set(report["skills"]) - (codex & gemini) == warned == set(FAULTY)
    assert set(LOADABLE) <= codex & gemini


@pytest.mark.parametrize(
    ("host", "variable"),
    [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"), ("gemini", "GEMINI_CLI_HOME")],
)
def test_a_global_skill_is_listed_when_the_hosts_folder_is_moved(
    cli, tmp_path, monkeypatch, cartridge, host, variable
):
    home, moved = tmp_path / "home", tmp_path / "moved"
    Peer(host, moved)  # This writes the settings there too.
    folder = moved / ".codex" if host == "codex" else moved
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv(variable, str(folder))
    cli("install", made.write(tmp_path, {"a.acx": cartridge}) / "a.acx", "--host", host, "--global")
    project = made.write(tmp_path / "project", {"README.md": ""})
    assert "review" in LISTERS[host](Peer(host, home, **{variable: folder}), project)


@pytest.mark.parametrize(
    ("host", "expected"), [("claude", ["Ship.it:deploy"]), ("codex", ["deploy"]), ("gemini", [])]
)
def test_what_each_host_loads_of_a_plugin(cli, tmp_path, monkeypatch, host, expected):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    made.write(tmp_path, {"a.acx": made.packed(plugins.folder(tmp_path / "plugin"))})
    cli("install", "a.acx", "--host", host, "--global")
    project = made.write(tmp_path / "project", {"README.md": ""})
    listed = LISTERS[host](Peer(host, tmp_path / "home"), project)
    assert [name for name in listed if name.endswith("deploy")] == expected
