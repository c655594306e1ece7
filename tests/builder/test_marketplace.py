"""What an Exchange lists for Claude Code, Codex and `npx skills add`."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartex.builder.hosts.git_repository import ArchivedFile, bare_repository
from cartex.builder.hosts.offer import HostOffer
from support import made
from support.https_site import URL
from support.marketplace import NAME, release_plugin, team_with_url, withdraw
from support.outside import run
from support.web import served


@pytest.fixture
def team(cli, tmp_path):
    return team_with_url(cli, tmp_path)


def claude_list(site):
    plugins = json.loads((site / "marketplace.json").read_bytes())["plugins"]
    return {plugin["name"]: plugin for plugin in plugins}


def codex_list(site):
    show = ("show", "HEAD:.agents/plugins/marketplace.json")
    plugins = json.loads(git_in(site / "marketplace.git", *show))["plugins"]
    return {plugin["name"]: plugin for plugin in plugins}


def git_in(repository, *arguments):
    """Clone over HTTP from a server of static files, and run a command in the clone."""
    with served(repository) as url, tempfile.TemporaryDirectory() as clone:
        run("git", "clone", url, clone)
        run("git", "-C", clone, "fsck", "--strict")
        return run("git", "-C", clone, *arguments).stdout


def test_a_withdrawn_release_leaves_every_list_with_its_downloads(team, tmp_path):
    release_plugin(team, "1.0.0")
    only_first = made.snapshot(team.build() / "data/plugins")
    release_plugin(team, "1.1.0")
    assert claude_list(team.build())["ship-it"]["version"] == "1.1.0"
    assert len(list(team.out.glob(".well-known/*/*.zip"))) == 1  # The skill is the same in both.

    withdraw(team, "org.example/ship-it@1.1.0")
    site = team.build()
    assert made.snapshot(site / "data/plugins") == only_first
    assert codex_list(site)["ship.it"]["version"] == "1.0.0"
    assert [path.parts[-4] for path in site.glob("artifacts/**/index.json")] == ["1.0.0"]

    withdraw(team, "org.example/ship-it@1.0.0")
    site = team.build()
    assert claude_list(site) == codex_list(site) == {}
    assert not [
        *site.rglob("*.zip"),
        *site.glob("data/plugins/*"),
        *site.glob("artifacts/**/*.json"),
    ]


def test_no_publisher_takes_over_anothers_name(team):
    team.release(name="ship-it")
    release_plugin(team, "1.0.0", publisher="com.first")
    assert list(codex_list(team.build())) == ["ship.it"]
    release_plugin(team, "1.0.0", publisher="com.second")
    listed = claude_list(team.build())
    assert [name[:17] for name in listed] == ["ship-it", "ship-it-com-first", "ship-it-com-secon"]
    assert listed["ship-it"]["source"]["url"].startswith(f"{URL}.well-known/")
    assert codex_list(team.out) == {}


def test_a_list_too_large_for_claude_code_keeps_only_the_plugins(team, monkeypatch):
    release_plugin(team, "1.0.0")
    team.release()
    size = (team.build() / "marketplace.json").stat().st_size
    for limit, names in ((size, ["review", "ship-it"]), (size - 1, ["ship-it"])):
        monkeypatch.setattr("cartex.builder.hosts.marketplace._MAX_CLAUDE_BYTES", limit)
        assert list(claude_list(team.build())) == names


@pytest.mark.parametrize("path", ["hooks/hooks.json", ".mcp.json", "bin/git"])
def test_a_skill_that_would_run_more_as_a_plugin_is_not_listed_as_one(team, path):
    team.release(files={path: "{}"})
    team.release(name="plain", files={"agents/openai.yaml": "a: 1"})
    assert list(claude_list(team.build())) == ["plain"]


def test_names_that_claude_code_reserves_are_left_out(team):
    for name in ("claude-api", "mcp-for-claude", "philanthropic"):
        team.release(name=name)
    assert list(claude_list(team.build())) == ["philanthropic"]


@pytest.mark.parametrize(
    ("settings", "published"),
    [
        ("", []),
        ('url = "http://intranet.test"', ["marketplace.git"]),
        (f'url = "{URL}"\nskills_index = false', []),
    ],
)
def test_only_the_marketplaces_that_can_work_are_published(team, settings, published):
    release_plugin(team, "1.0.0")
    made.write(team.registry, {"cartex.toml": f"site = false\n{settings}"})
    assert [path.name for path in team.build().glob("marketplace.*")] == published
    assert [path.suffix for path in team.out.glob("data/plugins/*")] == [".git"] * len(published)


def test_the_commands_install_this_very_release(team, monkeypatch):
    for version in ("1.0.0", "1.1.0", "1.2.0"):
        release_plugin(team, version)
    withdraw(team, "org.example/ship-it@1.2.0")
    commands = {}

    class Recorded(HostOffer):
        def __init__(self, survey, *others):
            super().__init__(survey, *others)
            commands.update({c.version: dict(self.install_commands(c)) for c in survey.releases})

    monkeypatch.setattr("cartex.builder.build.HostOffer", Recorded)
    team.build()
    npx = f"npx skills add {URL}artifacts/cartridge/org.example/ship-it"
    assert commands == {
        "1.0.0": {"npx skills": (f"{npx}/1.0.0/",)},
        "1.1.0": {
            "Claude Code": (
                f"claude plugin marketplace add {URL}marketplace.json",
                f"claude plugin install ship-it@{NAME}",
            ),
            "Codex": (
                f"codex plugin marketplace add {URL}marketplace.git",
                f"codex plugin add ship.it@{NAME}",
            ),
            "npx skills": (f"{npx}/1.1.0/",),
        },
        "1.2.0": {},
    }


_FOLDERS = st.lists(st.sampled_from(["a", "a-b", "é"]), max_size=3)
_PATHS = st.tuples(_FOLDERS, st.sampled_from(["a.b", "a0", "a b", "я"])).map(
    lambda parts: "/".join([*parts[0], parts[1]])
)


@settings(max_examples=12)
@given(st.dictionaries(_PATHS, st.tuples(st.integers(0, 300_000), st.booleans()), min_size=1))
def test_git_clones_the_tree_that_it_would_have_made_itself(sizes):
    files = [ArchivedFile(path, b"x" * size, runs) for path, (size, runs) in sizes.items()]
    with tempfile.TemporaryDirectory() as scratch:
        ours = made.write(Path(scratch, "ours.git"), bare_repository(files).files)
        theirs = made.write(Path(scratch, "theirs"), {file.path: file.data for file in files})
        for file in files:
            (theirs / file.path).chmod(0o755 if file.executable else 0o644)
        for command in (["init"], ["add", "."]):
            run("git", "-C", theirs, *command)
        expected = run("git", "-C", theirs, "write-tree").stdout
        assert git_in(ours, "rev-parse", "HEAD^{tree}") == expected
