"""What the commands after the first release wrote opens whole. `more_history.py` says how."""

import json
import shutil
from pathlib import Path

import pytest

from cartex.agent.level_run.benchmark import parse_benchmark, read_document
from released import more_history, stored
from support import bank, made

CARTRIDGES = "registry/cartridges/org.example"


@pytest.fixture(params=stored.RELEASES_WITH_MORE_FILES)
def files(request, tmp_path, monkeypatch):
    """A copy of the stored files, which is the current folder and device."""
    root = stored.restore(stored.HERE / request.param / "more-files", tmp_path / "stored")
    for name, value in stored.device_environment(root).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(root)
    return root


def read_json(path):
    return json.loads(Path(path).read_bytes())


def test_the_upstreams_sync_and_build_to_the_same_releases(cli, files):
    commit, releases = stored.commit_repository(files), made.snapshot(files / CARTRIDGES)
    assert read_json("registry/upstreams/theirs/synced.json")["commit"] == commit
    cli("upstream", "sync")
    assert cli("build", "--bump", "--out", "exchange", "--json").json["artifacts"] == 4
    assert made.snapshot(files / CARTRIDGES) == releases


def test_a_republished_release_keeps_its_origin_licence_and_authors_signature(cli, files):
    cartridge = f"{CARTRIDGES}/vouched/1.0.0/cartridge.acx"
    report = cli("inspect", cartridge, "--json").json
    origin = (report["upstream"]["repository"], report["upstream"]["path"])
    assert origin == (stored.GIT_URL, "signed/vouched")
    assert report["card"]["license"] == "Apache-2.0"
    assert "Example Author" in cli("inspect", cartridge).out
    cli("verify", "project/.agents/skills/vouched", "--certificate", "root.crt")


def test_the_lock_of_version_3_restores_a_plugin_and_skills(cli, files, monkeypatch):
    stored.commit_repository(files)
    monkeypatch.chdir("project")
    assert read_json("cartex.lock")["schemaVersion"] == "cartex.lock/3"
    audited = cli("audit", "--strict", "--json").lines
    assert {row["id"] for row in audited} == {"greeter", "ship-it", "vouched"}
    for folder in (".agents", "plugins"):
        shutil.rmtree(folder)
    cli("install")
    for installed, source in (
        ("plugins/Ship.it", "plugins/ship"),
        (".agents/skills/greeter", "skills/greeter"),
        (".agents/skills/vouched", "signed/vouched"),
    ):
        assert made.snapshot(Path(installed)) == made.snapshot(files / "theirs" / source)


def test_the_policy_and_its_exception_still_apply(cli, files, monkeypatch):
    stored.commit_repository(files)
    monkeypatch.chdir("project")
    cli("install", "org.example/ship-it", "--dir", "more")
    from_git = ("install", "--git", stored.GIT_URL, "--skill", "ship-it", "--dir", "other")
    assert "The rule hook" in cli(*from_git, status=1).err


def test_the_lock_of_version_2_and_the_history_know_of_the_takedown(cli, files):
    assert read_json("device/config/cartex/cartex.lock")["schemaVersion"] == "cartex.lock/2"
    shutil.rmtree("exchange")
    row = cli("audit", "--global", "--offline", "--json", status=1).json
    assert row["path"] == str(files / "device/home/.agents/skills")
    assert [finding["code"] for finding in row["findings"]] == ["release-withdrawn"]
    assert "release-withdrawn" in cli("install", "leaky.acx", "--dir", "skills", status=1).err


def test_the_list_of_takedowns_recognises_the_content_under_another_name(cli, files):
    made.skill(files / "registry/sources", "renamed", body="This is leaky.\n")
    ran = cli("add", "registry/sources/renamed", status=None)
    assert "It holds all of org.example/leaky@1.0.0" in ran.out + ran.err
    assert not (files / CARTRIDGES / "renamed").exists()


def test_the_memory_store_keeps_its_states_and_takes_a_change(cli, files):
    (active,) = json.loads(cli("memory", "export", "memory.json").out)
    assert active["content"]["text"] == "Refunds need three approvals."
    forgotten, _, proposed = read_json("memory.json")["memories"]
    cli("memory", "accept", "memory.json", forgotten["id"], status=1)
    cli("memory", "accept", "memory.json", proposed["id"])
    assert "Fridays" in cli("memory", "recall", "memory.json", "deploy").out


def test_the_interrupted_run_goes_on_without_repeating_a_call(cli, files):
    (run,) = files.glob("device/state/cartex/plan-runs/*")
    made.write(run, {"key": more_history.JOURNAL_KEY})
    made.write(files, {"mcp.json": {"mcpServers": {"bank": bank.server()}}})
    assert cli(*bank.RUN, "--json", status=1).json["reconcile"] == ["b"]
    bank.reconcile(cli, "b", "--committed")
    cli(*bank.RUN)
    assert bank.received() == [{"id": "c", "value": bank.KEY}]


def test_the_encrypted_capsule_opens_for_its_recipient(cli, files):
    made.write(files, {"tests.pem": made.KEY.pem})
    rendered = cli("capsule", "render", "handover.capsule.json", "--key", "tests.pem").out
    assert "The spare key is with the caretaker." in rendered


@pytest.mark.parametrize("line_end", ["\n", " \r\n", "\r"])
def test_the_sealed_benchmark_opens_with_the_digests_that_credentials_name(files, line_end):
    sealed = Path("benchmark.age").read_text().replace("\n", line_end).encode()
    made.write(files, {"tests.pem": made.KEY.pem, "benchmark.age": sealed})
    document, _ = read_document(Path("benchmark.age"), Path("tests.pem"))
    identity = parse_benchmark(document).identity().to_json()
    assert identity.items() <= read_json("benchmark-digests.json").items()
