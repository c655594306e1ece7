"""A checkout is untrusted, reading changes nothing, and one bad entry doesn't block the rest."""

import json
import os
import shutil
from pathlib import Path

import pytest

from cartex.client.install import skills_folder
from cartex.core.base.digests import digest_of
from support import made, processes

NAME = "org.example/review"
SKILLS = Path(".claude/skills")
RECEIPTS = SKILLS / ".cartex/installed.json"
LOCK = Path("cartex.lock")
UNKNOWN = "sha256:" + "0" * 64


def codes(ran):
    return {finding["code"] for line in ran.lines for finding in line.get("findings", ())}


def verdicts(ran):
    return {line.get("id") or line["path"]: line.get("ok", True) for line in ran.lines}


def edit_json(path, edit):
    document = json.loads(path.read_text())
    edit(document.get("skills") or document["cartridges"])
    path.write_text(json.dumps(document))


def claim(name, **changes):
    """Write a receipt that matches a skill's present files, and otherwise copies review's."""
    files = {
        path: {"digest": digest_of(data), "executable": is_executable}
        for path, (data, is_executable) in made.snapshot(SKILLS / name).items()
    }
    edit_json(RECEIPTS, lambda s: s.update({name: s["review"] | {"files": files} | changes}))


FORGERIES = {
    "a locked release": {},
    "an unknown release of a locked cartridge": {"version": "0.9.0", "digest": UNKNOWN},
    "an unknown cartridge": {"id": "mine", "digest": UNKNOWN},
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_receipt_neither_passes_nor_costs_a_file(
    cli, installed, team, new_device, forgery
):
    team.build()
    mine = made.snapshot(made.skill(SKILLS, "mine"))
    claim("mine", **FORGERIES[forgery])
    forged = {RECEIPTS: RECEIPTS.read_bytes(), LOCK: LOCK.read_bytes()}
    for _ in range(2):
        for more in (["--offline"], []):
            found = codes(cli("audit", "--json", *more, status=1))
            assert found & {"receipt-false", "install-unchecked", "install-differs"}
        new_device()
    for command in (["install"], ["update"], ["uninstall", "mine"], ["uninstall", NAME]):
        made.write(Path(), forged)
        cli(*command, status=None)
        assert made.snapshot(SKILLS / "mine") == mine, command


def test_list_does_not_credit_a_cartridge_with_a_planted_skill(cli, installed, new_device):
    assert cli("list", "--json").json["confirmed"]
    made.skill(SKILLS, "extra")
    claim("extra")
    listed, failure = cli("list", "--json", status=1).lines
    assert (listed["skills"], failure["findings"][0]["code"]) == (["review"], "receipt-false")
    new_device()
    assert "(unconfirmed)" in cli("list").out


@pytest.mark.parametrize("from_file", [False, True])
def test_a_forged_receipt_hides_no_edit(cli, installed, team, new_device, from_file):
    team.build()
    if from_file:
        cli("uninstall", NAME)
        cli("install", next(team.registry.rglob("1.0.0/*.acx")), "--host", "claude")
    new_device("CACHE")
    made.write(installed, {"scripts/run.sh": "Mine.", "mine.md": "Mine."})
    claim("review")
    findings = cli("audit", "--offline", "--json", status=1).json["findings"]
    assert [Path(finding["where"]).name for finding in findings] == ["run.sh", "mine.md"]
    assert "local-edits" in cli("install", NAME, "--host", "claude", status=1).err
    cli("uninstall", NAME)
    assert made.snapshot(installed).keys() == {"scripts/run.sh", "mine.md"}


def test_committed_skills_are_checked_against_the_source_on_a_new_device(
    cli, installed, team, new_device
):
    team.build()
    new_device()
    offline = cli("audit", "--offline", "--json", status=1)
    assert (codes(offline), offline.json["skipped"]) == ({"install-unchecked"}, ["files", "status"])
    assert cli("audit", "--json").json["skipped"] == []
    cli("update")
    new_device()
    cli("uninstall", NAME)
    assert not installed.exists()


def test_a_forged_lock_fails_an_offline_audit(cli, installed):
    edit_json(LOCK, lambda entries: entries[0].update(version="9.0.0"))
    claim("review", version="9.0.0")
    assert codes(cli("audit", "--offline", "--json", status=1)) == {"pin-mismatch"}


def test_audit_names_the_skills_that_it_skips(cli, installed):
    made.skill(SKILLS, "mine")
    assert "didn't install: .claude/skills/mine" in cli("audit").err


def test_a_journal_from_a_repository_is_never_carried_out(cli, installed, team):
    team.build()
    made.skill(SKILLS, "mine")
    made.skill(SKILLS / ".cartex/new", "mine", body="Planted.")
    made.skill(SKILLS / ".cartex/old", "gone", body="Planted.")
    made.write(SKILLS, {".cartex/pending.json": {"skills": {}}})

    def others():
        files = made.snapshot(SKILLS).items()
        return {k: v for k, v in files if not k.startswith(("review/", ".cartex/installed"))}

    before = others()
    for command in (["list"], ["audit"], ["install"], ["update"], ["uninstall", NAME]):
        assert "install-interrupted" in cli(*command).err
        assert others() == before


def test_reading_commands_open_nothing_in_the_project_for_writing(installed, team, project):
    team.build()
    made.write(SKILLS, {".cartex/pending.json": {"skills": {}}, ".cartex/new/a/b": ""})
    times = {path: path.stat().st_mtime_ns for path in (project, *project.rglob("*"))}
    for command in (["list"], ["audit"], ["audit", "--offline"], ["update", "--dry-run"]):
        assert processes.finish(processes.start(*command)) == 0
    assert {path: path.stat().st_mtime_ns for path in (project, *project.rglob("*"))} == times


def test_a_link_in_the_checkout_does_not_lead_out_of_it(cli, installed, project, tmp_path):
    outside = tmp_path / "outside"
    shutil.copytree(SKILLS, outside)
    before = made.snapshot(outside)
    (project / ".cursor").mkdir()
    (project / ".cursor/skills").symlink_to(outside)
    for command in (["install", NAME, "--host", "cursor"], ["uninstall", NAME]):
        assert codes(cli(*command, "--json", status=1)) == {"path-unsafe"}
    assert made.snapshot(outside) == before
    cli("install", NAME, "--dir", outside)
    cli("install", NAME, "--host", "cursor")


@pytest.mark.parametrize("place", [".cartex", ".cartex/installed.json", "review/scripts"])
def test_nothing_is_written_through_a_link(cli, installed, team, tmp_path, place):
    team.build()
    outside = made.write(tmp_path / "outside", {"other": ""})
    (SKILLS / place).rename(outside / "moved")
    (SKILLS / place).symlink_to(outside / "moved")
    before = made.snapshot(outside)
    for command in ("audit", "install", "update"):
        cli(command, status=1)
    cli("uninstall", NAME, status=None)
    assert made.snapshot(outside) == before


@pytest.fixture
def pair(cli, team, project):
    """`bad` and `good` are installed at 1.0.0, and both have a version 1.1.0."""
    for name in ("bad", "good"):
        team.release(name=name)
    cli(
        "install", "org.example/bad", "org.example/good", "--from", team.build(), "--host", "claude"
    )
    for name in ("bad", "good"):
        team.release("1.1.0", name=name)
    team.build()


def withdraw(team):
    for version in ("1.0.0", "1.1.0"):
        team.run("status", f"org.example/bad@{version}", "--withdraw", "--reason", "It is unsafe.")
    team.build()


def edit_entry(**changes):
    return lambda team: edit_json(LOCK, lambda entries: entries[0].update(changes))


UNKNOWN_EXCHANGE = {
    "id": "other",
    "keyid": made.OTHER_KEY.public.keyid,
    "sequence": 1,
    "digest": UNKNOWN,
}
FAULTS = {
    "withdrawn": withdraw,
    "unreachable": edit_entry(source="gone", exchange=UNKNOWN_EXCHANGE),
    "malformed entry": edit_entry(digest=5),
    "repeated entry": lambda team: edit_json(LOCK, lambda entries: entries.append(entries[0])),
    "outside": edit_entry(folders=["../outside"]),
    "a file for a folder": edit_entry(folders=["cartex.lock"]),
    "edited": lambda team: (
        made.write(SKILLS, {"bad/SKILL.md": "Mine."}),
        edit_json(RECEIPTS, lambda skills: skills["bad"].update(files=5)),
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_one_bad_entry_does_not_block_the_rest(cli, team, pair, fault):
    def bad_state():
        entries = json.loads(LOCK.read_text())["cartridges"]
        receipt = json.loads(RECEIPTS.read_text())["skills"]["bad"]
        return [e for e in entries if e["id"] == "bad"], receipt, made.snapshot(SKILLS / "bad")

    FAULTS[fault](team)
    before = bad_state()
    shutil.rmtree(SKILLS / "good")
    for command in ("install", "audit", "update"):
        results = verdicts(cli(command, "--json", status=1))
        assert results.pop("good") is True
        assert False in results.values()
    assert "1.1.0" in (SKILLS / "good/SKILL.md").read_text()
    assert verdicts(cli("list", "--json", status=None))["good"]
    removed = cli("uninstall", "missing", "good", "--json", status=1)
    assert verdicts(removed) == {"good": True, "missing": False}
    assert not (SKILLS / "good").exists()
    assert bad_state() == before


def test_a_malformed_entry_can_be_replaced_or_removed(cli, team, pair):
    edit_json(LOCK, lambda entries: [entry.update(digest=5) for entry in entries])
    cli("install", "org.example/good", "--from", team.out, "--host", "claude")
    cli("uninstall", "bad")
    assert verdicts(cli("audit", "--json")) == {"good": True}


def test_each_failure_of_several_names_or_files_is_listed(cli, team, project, cartridge):
    for name in ("a", "b"):
        team.release(name=name)
    made.skill(SKILLS, "a")
    names = [f"org.example/{name}" for name in ("a", "b", "c")]
    ran = cli("install", *names, "--from", team.build(), "--host", "claude", "--json", status=1)
    assert verdicts(ran) == {"b": True, "org.example/a": False, "org.example/c": False}
    assert [entry["id"] for entry in json.loads(LOCK.read_text())["cartridges"]] == ["b"]
    made.write(project, {"bad.acx": "x", "good.acx": cartridge})
    ran = cli("install", "bad.acx", "gone.acx", "good.acx", "--dir", "own", "--json", status=1)
    assert verdicts(ran) == {"review": True, "bad.acx": False, "gone.acx": False}


def test_a_cartridge_changes_in_all_its_folders_or_in_none(cli, installed, team, project):
    cli("install", NAME, "--host", "codex")
    team.build()
    made.write(project, {".agents/skills/review/scripts/run.sh": "Mine."})
    before = made.snapshot(project)
    assert "local-edits" in cli("update", "--dry-run").err
    cli("update", status=1)
    assert made.snapshot(project) == before


def test_a_folders_receipts_are_read_once_however_many_cartridges_it_has(cli, pair, monkeypatch):
    reads, read_input = [], skills_folder.read_input
    monkeypatch.setattr(skills_folder, "read_input", lambda p: reads.append(p) or read_input(p))
    for command in (["list"], ["audit"], ["install"], ["update"], ["uninstall", "good", "bad"]):
        cli(*command)
        assert len(reads) == 1, command
        reads.clear()


@pytest.mark.skipif(os.name != "posix", reason="Windows has no pipes among files.")
def test_a_pipe_in_a_skill_is_never_opened(cli, installed):
    (installed / "notes.md").unlink()
    os.mkfifo(installed / "notes.md")
    assert codes(cli("audit", "--json", status=1)) == {"install-differs"}
    assert codes(cli("install", "--json", status=1)) == {"not-a-file"}
