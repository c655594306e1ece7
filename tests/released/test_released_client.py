"""The released client works against an Exchange that today's code builds."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import made
from support.outside import ROOT, run
from support.static_hosts import cloudflare_pages, hosted, netlify
from support.web import served

# The installed Cartex is today's, so the script checks where each loaded module came from.
RUN_RELEASED_CODE = """
import sys
folder = sys.argv.pop(1)
sys.path.insert(0, folder)
from cartex.cli.main import main
try:
    main()
finally:
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "cartex" and not module.__file__.startswith(folder):
            print(f"{name} is not the released code: {module.__file__}", file=sys.stderr)
            sys.exit(99)
"""


@pytest.fixture
def released_cli(release, tmp_path_factory):
    """A function that runs a command of the release, taken from git, and returns its JSON lines."""
    folder = tmp_path_factory.getbasetemp() / f"released-{release}"
    if not folder.exists():
        if run("git", "cat-file", "-e", f"{release}^{{commit}}", cwd=ROOT, status=None).returncode:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"needs commit {release}: use a full clone, or run `git fetch --unshallow`")
        archive = folder.with_suffix(".tar")
        run("git", "archive", "-o", archive, release, "generator/cartex", cwd=ROOT)
        folder.mkdir()
        run("tar", "-xf", archive, "-C", folder)

    def released_cli(*arguments, status=0, first=""):
        command = [
            "-I",
            "-c",
            first + RUN_RELEASED_CODE,
            folder / "generator",
            *arguments,
            "--json",
        ]
        done = run(sys.executable, *command, status=status, stdin=subprocess.DEVNULL)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return released_cli


def findings(rows):
    return {row["id"]: {finding["code"] for finding in row["findings"]} for row in rows}


def test_it_searches_installs_updates_and_audits_a_new_exchange(released_cli, team, monkeypatch):
    team.release("1.0.0", files={"scripts/run.sh": "echo hi\n"})
    team.add(made.signed(made.workflow()))
    team.build()
    monkeypatch.chdir(made.write(team.folder / "project", {"README.md": ""}))
    skill = Path("skills/review")

    with served(team.out) as url:
        released_cli("source", "add", "team", url, "--signer", team.folder / "key.pub")
        (hit,) = released_cli("search", "reviewing changes kind:cartridge", "--in", "team")
        assert (hit["id"], hit["version"]) == ("review", "1.0.0")
        released_cli("install", "org.example/review@^1", "--dir", "skills")
        assert made.snapshot(skill) == made.snapshot(team.folder / "work/org.example/1.0.0/review")
        assert findings(released_cli("audit")) == {"review": set()}

        team.release("1.1.0")
        team.run("status", "org.example/review@1.0.0", "--withdraw", "--reason", "It is unsafe.")
        team.build()
        assert findings(released_cli("audit", status=1)) == {"review": {"release-withdrawn"}}
        released_cli("update")
        assert "says 1.1.0" in (skill / "SKILL.md").read_text()
        assert findings(released_cli("audit")) == {"review": set()}

    (report,) = released_cli("verify", team.out, "--signer", team.folder / "key.pub")
    assert (report["kind"], report["integrity"]) == ("exchange", "intact")


@pytest.mark.parametrize("host", [netlify, cloudflare_pages])
def test_it_mirrors_from_a_host_that_drops_or_redirects_files(released_cli, team, host):
    settings = f'publisher = "{made.PUBLISHER}"\nstatic_host = "{host.__name__.replace("_", "-")}"'
    made.write(team.registry, {"cartex.toml": settings})
    team.release()
    with hosted(host, team.build()) as server:
        released_cli("mirror", server.url, "copy")
    assert made.snapshot(Path("copy")) == made.snapshot(team.out)


def test_it_follows_a_new_rotation_and_distrusts_a_stolen_keys_successor(released_cli, team):
    team.run("trust", "add", "key.pub", "--publisher", "org.example")
    team.release("1.0.0")
    released_cli("install", "org.example/review", "--from", team.build(), "--dir", "skills")
    team.run("trust", "rotate", "other.pub")
    team.release("1.0.1", key=made.OTHER_KEY)
    team.build()
    assert [row["version"] for row in released_cli("update")] == ["1.0.1"]

    team.run("trust", "revoke", "key.pub", "--reason", "key-compromise")
    team.build()
    audited = findings(released_cli("audit", status=1))
    assert audited == {"review": {"key-compromised", "release-withdrawn"}}
    released_cli("install", "org.example/review", "--from", team.out, "--dir", "more", status=1)


def test_it_follows_its_own_exchange_once_todays_code_builds_it(
    released_cli, cli, files, monkeypatch
):
    cli("status", "org.example/review@1.0.0", "--takedown", "--reason", "It held an address.")
    cli("build", "--out", "exchange")
    monkeypatch.chdir("project")

    audited = findings(released_cli("audit", status=1))
    assert audited["review"] == {"release-withdrawn"}
    assert audited["formatter"] == {"release-deprecated"}
    assert "key-compromised" in findings(released_cli("audit", "--global", status=1))["greeter"]
    updated = {row["id"]: row["version"] for row in released_cli("update")}
    assert updated == {"review": "1.1.0", "formatter": "1.1.0"}
    downloads = released_cli("get", "org.example/team", "-o", "downloads")
    assert [row["kind"] for row in downloads] == ["graph", "workflow"]


KILL_BEFORE_RENAME = """
import os, sys
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith({target!r}):
        os._exit(9)
sys.addaudithook(hook)
"""


@pytest.mark.parametrize(
    "target", ["pending.json", "old/review", "skills/review", "installed.json", "cartex.lock"]
)
def test_an_update_that_it_left_unfinished_loses_nothing(
    released_cli, cli, files, monkeypatch, target
):
    skill = made.write(files / "project/.agents/skills/review", {"handbook.md": "My notes."})
    monkeypatch.chdir("project")
    before = made.snapshot(files / "project")
    released_cli("update", "review", status=9, first=KILL_BEFORE_RENAME.format(target=target))
    left = made.snapshot(files / "project")
    cli("audit", status=1)
    assert made.snapshot(files / "project") == left

    cli("install")
    after = made.snapshot(files / "project")
    assert {path: file for path, file in after.items() if ".cartex-tmp-" not in path} == before
    cli("update", "review")
    assert "Check the currency" in (skill / "SKILL.md").read_text()
    assert (skill / "handbook.md").read_text() == "My notes."
