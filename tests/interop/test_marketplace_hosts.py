"""The real Claude Code and Codex add an Exchange as a marketplace, and install from it."""

import os

import pytest

from support import made
from support.https_site import URL
from support.marketplace import NAME, release_plugin, team_with_url, withdraw
from support.peers import Peer

pytestmark = pytest.mark.peers


@pytest.fixture
def team(cli, tmp_path):
    return team_with_url(cli, tmp_path)


def installed(peer, name, version):
    """Return the files of an installed plugin, without those that the host adds for itself."""
    (folder,) = peer.home.glob(f".*/plugins/cache/{NAME}/{name}/{version}")
    files = made.snapshot(folder).items()
    return {path: data for path, data in files if not str(path).startswith((".git/", ".in_use"))}


def test_claude_code_installs_plugins_and_skills_until_they_are_withdrawn(team, tmp_path):
    source = release_plugin(team, "1.0.0")
    release_plugin(team, "1.0.0", publisher="com.stranger")
    for name in ("review", "claude-api"):
        team.release(name=name)
    claude = Peer("claude", tmp_path / "home", team.build())
    claude.run("plugin", "validate", "--strict", team.out / "marketplace.json")
    claude.run("plugin", "marketplace", "add", f"{URL}marketplace.json")
    for name in ("ship-it", "review"):
        claude.run("plugin", "install", f"{name}@{NAME}")
    assert installed(claude, "ship-it", "1.0.0") == made.snapshot(source)
    assert os.access(next(claude.home.rglob("stop.sh")), os.X_OK)
    assert "Skills (1)  review" in claude.run("plugin", "details", f"review@{NAME}").stdout

    claude.run("plugin", "uninstall", f"review@{NAME}")
    withdraw(team, "org.example/review@1.0.0")
    team.build()
    claude.run("plugin", "marketplace", "update", NAME)
    assert "not found" in claude.run("plugin", "install", f"review@{NAME}", status=1).stderr


def test_codex_installs_the_newest_version_that_is_not_withdrawn(team, tmp_path):
    sources = {version: release_plugin(team, version) for version in ("1.0.0", "1.1.0")}
    codex = Peer("codex", tmp_path / "home", team.build())
    codex.run("plugin", "marketplace", "add", f"{URL}marketplace.git")
    for version in ("1.1.0", "1.0.0"):
        codex.run("plugin", "add", f"ship.it@{NAME}")
        assert installed(codex, "ship.it", version) == made.snapshot(sources[version])
        assert os.access(next(codex.home.rglob("stop.sh")), os.X_OK)
        codex.run("plugin", "remove", f"ship.it@{NAME}")
        withdraw(team, f"org.example/ship-it@{version}")
        team.build()
        codex.run("plugin", "marketplace", "upgrade")
    assert "not found" in codex.run("plugin", "add", f"ship.it@{NAME}", status=1).stderr
