import json
import shutil
import sys

import pytest

from cartex.cli.main import cartex
from support import made, processes
from support.web import Reply

NAME = "org.example/review"


def locked(project):
    return json.loads((project / "cartex.lock").read_text())["cartridges"]


def codes(ran):
    return [finding["code"] for line in ran.lines for finding in line["findings"]]


def test_ranges(cli, team):
    for version in ("0.9.0", "1.0.0", "1.2.0+b", "1.10.0", "1.11.0", "2.0.0", "3.0.0-rc.1"):
        team.release(version)
    team.run("status", f"{NAME}@1.11.0", "--withdraw", "--reason", "It deletes files.")
    team.run("status", f"{NAME}@0.9.0", "--deprecate", "--reason", "It is out of date.")
    source = ("--from", team.build(), "--dir", "skills", "--json")
    expected = {
        "": "2.0.0",
        "@1": "1.10.0",
        "@^1.0.0": "1.10.0",
        "@~1.2": "1.2.0+b",
        "@1.2.0+b": "1.2.0+b",
    }
    expected |= {"@>=1, <1.10": "1.2.0+b", "@3.0.0-rc.1": "3.0.0-rc.1", "@0.x || 9": "0.9.0"}
    assert {r: cli("install", NAME + r, *source).json["version"] for r in expected} == expected
    assert "release-deprecated" in codes(cli("install", f"{NAME}@0.9.0", *source))
    assert codes(cli("install", f"{NAME}@1.11.0", *source, status=1)) == ["release-withdrawn"]
    assert codes(cli("install", f"{NAME}@^4", *source, status=1)) == ["release-unknown"]
    assert "no range" in cli("install", f"{NAME}@soon", *source, status=2).err


def test_it_shows_the_signer_and_downloads_only_what_it_needs(cli, installed, team, web):
    team.release(name="unrelated")
    team.build()
    web.seen.clear()
    shown = cli("install", NAME).out
    assert all(text in shown for text in ("Exchange lists for org.example", "x.example"))
    assert [r.path.split("/")[-2] for r in web.seen if "artifacts" in r.path] == ["1.1.0"]
    assert len([r for r in web.seen if "/manifest/" not in r.path]) <= 5
    assert len(web.seen) <= 10  # Each of four files may need a part of the manifest's tree.


def test_hosts(cli, installed, project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    hosts = [f"--host={name}" for name in ("claude", "codex", "cursor", "gemini", "copilot")]
    cli("install", NAME, *hosts)
    cli("install", NAME, *hosts, "--global")
    both = {".claude", ".agents", ".cursor", ".gemini"}
    assert {path.parts[-4] for path in project.glob("*/skills/review/SKILL.md")} == both | {
        ".github"
    }
    assert {p.parts[-4] for p in tmp_path.glob("home/*/skills/review/SKILL.md")} == both | {
        ".copilot"
    }
    cli("install", NAME, "--host", "emacs", status=2)
    cli("uninstall", "review", "--host", "codex")
    assert [len(cli("list", "--json", *more).lines) for more in ([], ["-g"])] == [4, 5]
    cli("uninstall", NAME)
    assert (locked(project), list(project.rglob("SKILL.md"))) == ([], [])


def test_two_sources_with_one_name_are_never_guessed_between(cli, installed, team):
    cli("source", "add", "second", team.out)
    assert "Several sources" in cli("get", NAME, status=2).err


def test_a_new_key_needs_a_rotation_or_consent(cli, installed, team):
    team.run("trust", "add", team.folder / "third.pub", "--publisher", "org.example")
    team.release("2.0.0", key=made.THIRD_KEY)
    team.build()
    assert codes(cli("update", "--json", status=1)) == ["key-new"]
    team.run("trust", "rotate", team.folder / "other.pub")
    team.release("3.0.0", key=made.OTHER_KEY)
    team.build()
    assert cli("update", "--json").json["version"] == "3.0.0"
    cli("install", f"{NAME}@2", status=1)
    cli("install", f"{NAME}@2", "--accept-key")
    cli("uninstall", NAME)
    cli("install", f"{NAME}@2", "--dir", "elsewhere")


def test_a_lock_restores_a_second_project_with_the_server_stopped(
    cli, installed, team, web, project, new_device, monkeypatch
):
    team.build()
    second = made.write(
        team.folder / "second", {"cartex.lock": (project / "cartex.lock").read_bytes()}
    )
    monkeypatch.chdir(second)
    new_device()
    assert "not in the cache" in cli("install", "--offline", status=2).err
    cli("install")
    assert made.snapshot(second) == made.snapshot(project)
    shutil.rmtree(second / ".claude")
    web.shutdown()
    web.server_close()
    assert "--offline" in cli("install", status=2).err
    cli("install", "--offline")
    assert made.snapshot(second) == made.snapshot(project)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"folders": ["../outside"]}, "path-unsafe"),
        ({"folders": [".git/hooks"]}, "path-unsafe"),
        ({"folders": ["link"]}, "path-unsafe"),
        ({"digest": "sha256:" + "0" * 64}, "pin-mismatch"),
        ({"keyid": made.OTHER_KEY.public.keyid}, "pin-mismatch"),
    ],
)
def test_a_lock_is_not_taken_on_trust(cli, installed, project, tmp_path, change, code):
    (project / "link").symlink_to(tmp_path / "outside")
    made.write(project, {"cartex.lock": {"cartridges": [locked(project)[0] | change]}})
    for more in ([], ["--offline"]):
        assert codes(cli("install", "--json", *more, status=1)) == [code]
    assert not (tmp_path / "outside").exists()


def test_update_shows_the_diff_and_keeps_local_edits(cli, installed, team, project):
    team.build()
    (installed / "scripts/run.sh").write_text("mine")
    before = made.snapshot(project)
    assert "+curl https://x.example" in cli("update", "--dry-run").out
    assert "local-edits" in cli("update", status=1).err
    assert made.snapshot(project) == before
    (installed / "scripts/run.sh").unlink()
    (installed / "notes.md").write_text("Mine.")
    cli("update", "review")
    assert ((installed / "notes.md").read_text(), locked(project)[0]["version"]) == (
        "Mine.",
        "1.1.0",
    )
    assert "up to date" in cli("update").err
    cli("uninstall", NAME)
    assert list(made.snapshot(installed)) == ["notes.md"]


@pytest.mark.parametrize("change", ["edit", "add", "delete", "remove all", "edit with its receipt"])
def test_audit_finds_changed_files(cli, installed, change):
    cli("audit")
    receipts = installed.parent / ".cartex/installed.json"
    if change == "delete":
        (installed / "notes.md").unlink()
    elif change == "remove all":
        shutil.rmtree(installed.parent)
    else:
        (installed / ("extra.sh" if change == "add" else "notes.md")).write_text("echo 1")
    if change == "edit with its receipt":
        content = json.loads(receipts.read_text())
        files = content["skills"]["review"]["files"]
        files["notes.md"] = files["scripts/run.sh"]
        receipts.write_text(json.dumps(content))
    for more in ([], ["--offline"]):
        assert codes(cli("audit", "--json", *more, status=1)) == ["install-differs"]


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (
            ["status", f"{NAME}@1.0.0", "--withdraw", "--reason", "It deletes files."],
            "release-withdrawn",
        ),
        (
            ["status", f"{NAME}@1.0.0", "--takedown", "--reason", "It deletes files."],
            "release-withdrawn",
        ),
        (
            ["trust", "revoke", made.KEY.public.keyid, "--reason", "key-compromise"],
            "key-compromised",
        ),
        (["trust", "revoke", made.KEY.public.keyid, "--reason", "retired"], "key-revoked"),
    ],
)
def test_audit_finds_what_the_exchange_has_since_learned(cli, installed, team, command, code):
    team.run(*command)
    team.build()
    assert codes(cli("audit", "--json", status=1))[0] == code
    cli("install", status=int("retired" not in command))


def test_audit_never_passes_what_it_could_not_ask(cli, installed, web):
    web.answer = lambda request: Reply(404)
    cli("audit", status=2)


def test_get_brings_a_graphs_workflows(cli, team, tmp_path):
    workflow = team.add(made.signed(made.workflow()))
    team.add(made.signed(made.graph(json.loads(workflow)["integrity"]["digest"])))
    got = cli("get", "org.example/team", "--from", team.build(), "-o", "got", "--json").lines
    assert [line["kind"] for line in got] == ["graph", "workflow"]
    assert (tmp_path / "got/loop-1.0.0.cal.json").read_bytes() == workflow
    assert "cartex get" in cli("install", "graph:org.example/team", "--dir", "x", status=2).err


def test_installs_at_once_all_land(cli, team, project):
    names = [f"skill-{number}" for number in range(4)]
    for name in names:
        team.release(name=name)
    options = ("--from", team.build(), "--host", "claude")
    running = [processes.start("install", f"org.example/{name}", *options) for name in names]
    assert list(map(processes.finish, running)) == [0] * 4
    assert [entry["id"] for entry in locked(project)] == names
    assert len(cli("audit", "--json").lines) == 4


def test_completion(cli, installed):
    from click.shell_completion import BashComplete

    def offered(*words):
        completer = BashComplete(cartex, {}, "cartex", "_CARTEX_COMPLETE")
        return [item.value for item in completer.get_completions(list(words[:-1]), words[-1])]

    assert "_CARTEX_COMPLETE" in cli("completion", "zsh").out
    assert (offered("mi"), offered("install", "--from", ""), offered("update", "")) == (
        ["mirror"],
        ["team"],
        [NAME],
    )


def test_a_strangers_lock_cant_reach_a_folder_that_another_project_uses(
    cli, installed, project, tmp_path, monkeypatch
):
    shared = tmp_path / "shared"
    cli("install", NAME, "--dir", shared)
    shutil.rmtree(shared / "review")
    cli("install")
    shutil.rmtree(shared / "review")
    monkeypatch.chdir(
        made.write(tmp_path / "clone", {"cartex.lock": {"cartridges": locked(project)}})
    )
    assert codes(cli("install", "--json", status=1)) == ["path-unsafe"]
    assert "path-unsafe" in cli("uninstall", NAME, status=1).err
    assert not (shared / "review").exists()
    cli("install", "--dir", shared)
    cli("install")


def test_a_lock_that_names_a_folder_that_is_gone_is_no_dead_end(
    cli, installed, project, tmp_path, new_device
):
    cli("install", NAME, "--dir", tmp_path / "gone")
    shutil.rmtree(tmp_path / "gone")
    new_device("STATE")
    assert "(not installed)" in cli("list").out
    assert "install-differs" in cli("audit", status=1).out
    cli("uninstall", NAME, "--dir", tmp_path / "gone")
    assert locked(project)[0]["folders"] == [".claude/skills"]
    assert not (tmp_path / "gone").exists()


def test_what_a_teammate_took_out_of_the_lock_goes(cli, installed, project, cartridge):
    cli("install", made.write(project, {"own.acx": cartridge}) / "own.acx", "--dir", "own")
    own = made.snapshot(project / "own")
    (installed / "mine.md").write_text("Mine.")
    made.write(project, {"cartex.lock": {"cartridges": []}})
    assert "no longer has it" in cli("audit", status=1).out
    assert f"Removed {NAME}" in cli("install").err
    assert [path.name for path in installed.iterdir()] == ["mine.md"]
    assert made.snapshot(project / "own") == own
    cli("audit")


def test_naming_the_wrong_folder_is_no_success(cli, installed):
    assert "not installed here" in cli("uninstall", NAME, "--host", "cursor", status=1).err
    assert "no folder" in cli("audit", "--dir", "skils", status=2).err


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only text as a name.")
def test_a_projects_path_need_not_be_text(cli, installed, tmp_path, monkeypatch):
    (odd := tmp_path / "caf\udce9 100%41").mkdir()
    monkeypatch.chdir(odd)
    cli("install", NAME, "--host", "claude")
    made.write(odd, {"cartex.lock": {"cartridges": []}})
    assert "Removed" in cli("install").err


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (
            lambda text: text.replace("\n", "\n<<<<<<< HEAD\n", 1),
            "line 2: It holds a merge conflict",
        ),
        (lambda text: "", "Restore it from git"),
        (lambda text: text.replace(".claude", "\\u0000"), "NUL"),
        (lambda text: text.replace("http:", "\\u0000"), "NUL"),
    ],
)
def test_a_spoilt_lock_is_explained(cli, installed, project, spoil, said):
    lock = project / "cartex.lock"
    lock.write_text(spoil(lock.read_text()))
    assert said in cli("install", status=1).err


def test_only_pythons_and_the_finders_own_files_are_passed_over(cli, installed, team):
    made.write(installed, {"scripts/__pycache__/a.cpython-313.pyc": "x", ".DS_Store": "x"})
    cli("audit")
    own = ["__pycache__/run.sh", "my__pycache__/a.pyc", "notes.DS_Store"]
    made.write(installed, dict.fromkeys(own, "Mine."))
    assert codes(cli("audit", "--json", status=1)) == ["install-differs"] * 3
    team.build()
    cli("update")
    assert all((installed / name).exists() for name in own)


def test_slips_in_a_name(cli, installed, team, web):
    assert "neither a file nor PUBLISHER/ID" in cli("install", "review", status=2).err
    assert "--from FOLDER" in cli("install", team.out, status=2).err
    assert "First use" not in cli("install", NAME, "--from", web.url.upper()).err


def test_an_install_that_contradicts_itself_changes_nothing(cli, installed, team, project):
    team.build()
    before = made.snapshot(project)
    assert "Give one" in cli("install", f"{NAME}@1.0.0", f"{NAME}@1.1.0", status=2).err
    assert "inside an installed skill" in cli("install", NAME, "--dir", installed, status=1).err
    assert codes(cli("uninstall", "other", "--json", status=1)) == ["release-unknown"]
    assert made.snapshot(project) == before


def test_a_withdrawn_version_in_the_lock_has_a_way_out(cli, installed, team):
    cli("install", f"{NAME}@1.0.0")
    team.run("status", f"{NAME}@1.0.0", "--withdraw", "--reason", "It deletes files.")
    team.build()
    for command in ("install", "update"):
        assert f"`cartex install {NAME}`" in cli(command, status=1).err
    assert cli("install", NAME, "--json").json["version"] == "1.1.0"
