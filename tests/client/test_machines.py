"""An install holds in any git checkout, for a teammate, and on a second machine."""

import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.client.install.comparison import compare_skill, mixed_text_digest
from cartex.client.install.hosts import HOSTS
from cartex.client.install.lock_file import lock_paths
from cartex.client.install.receipts import InstalledFile, Receipt
from cartex.core.base.digests import digest_of
from cartex.system.folders import config_folder
from support import made
from support.loadable import FAULTY, LOADABLE
from support.outside import ROOT
from support.repository import git

NAME = "org.example/review"
SKILL = Path(".claude/skills/review")
FILES = {
    "run.sh": "#!/bin/sh\necho 1\n",
    "windows.md": "One.\r\nTwo.\r\n",
    "mixed.md": "One.\r\nTwo.\n",
    "image.bin": b"\0\n\r\n",
    "id.txt": "$Id$\n",
}


def commit(*settings):
    git("init", "-q")
    git(*settings, "add", "-A")
    git("commit", "-qm", "Add the skills")


def findings(ran):
    return [item for line in ran.lines for item in line["findings"]]


def lock_text(folder=Path()):
    return (folder / "cartex.lock").read_text()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def exchange(team, project, home):
    team.release(files=FILES)
    return team.build()


@pytest.fixture
def install(cli, exchange):
    return lambda *more: cli("install", NAME, "--from", exchange, "--host", "claude", *more)


@pytest.fixture
def clone(tmp_path, monkeypatch, new_device):
    def enter(*settings):
        git("clone", "-q", *settings, ".", tmp_path / "clone")
        monkeypatch.chdir(tmp_path / "clone")
        new_device()

    return enter


@pytest.mark.parametrize(
    ("on_add", "on_checkout"), [("false", "true"), ("input", "false"), ("true", "true")]
)
def test_converted_line_endings_are_no_edit(cli, team, install, clone, on_add, on_checkout):
    install()
    commit("-c", f"core.autocrlf={on_add}")
    clone("-c", f"core.autocrlf={on_checkout}")
    (note,) = findings(cli("audit", "--json"))
    assert "core.autocrlf" in note["message"]
    assert ("run.sh" in note["message"]) == (on_checkout == "true")
    team.release("1.1.0", files={"windows.md": "Three.", "run.sh": "echo 2\n"})
    team.build()
    assert "local-edits" not in cli("update").err
    assert sorted(os.listdir(SKILL)) == ["SKILL.md", "run.sh", "windows.md"]


def test_install_repairs_a_converted_script_and_an_edit_is_still_caught(cli, install, clone):
    install()
    commit()
    clone("-c", "core.autocrlf=true")
    with (SKILL / "SKILL.md").open("ab") as file:
        file.write(b"More.\r\n")
    (SKILL / "image.bin").write_bytes(b"\0\r\n\r\n")
    cli("install")
    assert (SKILL / "run.sh").read_bytes() == FILES["run.sh"].encode()
    places = [Path(item["where"]).name for item in findings(cli("audit", "--json", status=1))]
    assert places == ["SKILL.md", "image.bin"]


LINES = st.lists(st.sampled_from([b"a", b"\\", b"\n", b"\r\n"]), max_size=6).map(b"".join)


@given(signed=LINES, found=LINES)
def test_only_a_uniform_change_of_line_endings_passes(tmp_path, signed, found):
    file = InstalledFile.read({"digest": digest_of(signed), "lfDigest": mixed_text_digest(signed)})
    receipt = Receipt.model_construct(files={"a": file})
    with_lf = signed.replace(b"\r\n", b"\n")
    honest = {signed, with_lf, with_lf.replace(b"\n", b"\r\n")}
    for data in (*honest, found):
        differences = compare_skill(receipt, made.write(tmp_path / "skill", {"a": data}))
        assert bool(differences.edited) == (data not in honest)


def test_the_git_setting_is_named_where_cartex_cannot_tell(cli, install, clone):
    install()
    made.write(Path(), {".gitattributes": "*.txt ident\n", ".gitignore": "*.bin\n"})
    Path(".agents").symlink_to(".claude")
    commit()
    clone("-c", "core.symlinks=false")
    (SKILL / "run.sh").chmod(0o755)
    ran = cli("audit", "--json", status=1)
    said = {Path(item["where"]).name: item["message"] for item in findings(ran)}
    assert "`ident`" in said["id.txt"]
    assert "`*.bin` in .gitignore" in said["image.bin"]
    assert "core.fileMode" in said["run.sh"]
    assert ran.err.count("core.symlinks") == 1
    assert "core.symlinks" in cli("install", NAME, "--host", "codex", status=2).err


def test_a_worktree_finds_a_source_beside_the_main_checkout(cli, install, tmp_path, monkeypatch):
    install()
    commit()
    git("worktree", "add", "-q", tmp_path / "trees/one")
    monkeypatch.chdir(tmp_path / "trees/one")
    assert findings(cli("audit", "--json")) == []
    cli("install")
    assert git("status", "--porcelain") == ""


def test_a_teammate_restores_from_a_folder_of_the_repository(cli, exchange, clone, monkeypatch):
    shutil.move(exchange, "exchange")
    git("init", "-q")
    Path("apps/web").mkdir(parents=True)
    with monkeypatch.context() as inner:
        inner.chdir("apps/web")
        cli("install", NAME, "--from", "../../exchange", "--host", "claude")
        assert '"source": "../../exchange"' in lock_text()
        assert "cartex.lock/1" in lock_text()
        shutil.rmtree(".claude")
    commit()
    original = Path.cwd()
    clone()
    shutil.rmtree(original)
    monkeypatch.chdir("apps/web")
    cli("install")
    assert (SKILL / "SKILL.md").is_file()


@pytest.mark.parametrize("written_by", ["this release", "the first release"])
def test_a_global_lock_installs_in_the_readers_own_folders(
    cli, install, home, tmp_path, monkeypatch, new_device, written_by
):
    install("--host", "cursor", "--global")
    lock = json.loads(lock_text(config_folder()))
    (entry,) = lock["cartridges"]
    assert entry["folders"] == ["${CLAUDE_CONFIG_DIR:-~/.claude}/skills", "~/.cursor/skills"]
    assert lock["schemaVersion"] == "cartex.lock/2"
    if written_by == "the first release":
        entry["folders"] = [f"{home}/.claude/skills", f"{home}/.cursor/skills"]
    shutil.rmtree(home)
    new_device()
    made.write(config_folder(), {"cartex.lock": lock})
    monkeypatch.setenv("HOME", str(tmp_path / "second"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    cli("install", "--global")
    assert (tmp_path / "work/skills/review/SKILL.md").is_file()
    assert (tmp_path / "second/.cursor/skills/review/SKILL.md").is_file()
    assert not home.exists()
    if written_by == "this release":  # Another profile gets the skill, and the first keeps it.
        monkeypatch.delenv("CLAUDE_CONFIG_DIR")
        cli("install", "--global")
        assert (tmp_path / "second" / SKILL).is_dir()
        assert (tmp_path / "work/skills/review").is_dir()


def test_a_global_folder_outside_the_home_needs_consent_on_each_device(
    cli, install, tmp_path, new_device
):
    folders = [tmp_path / "tools/skills", tmp_path / "tools/.claude/skills"]
    ran = install("--global", *(f"--dir={folder}" for folder in folders))
    assert f"{folders[0]}: The lock file has this as an absolute path" in ran.err
    shutil.rmtree(tmp_path / "tools")
    cli("install", "--global")
    assert [(folder / "review").is_dir() for folder in folders] == [True, True]
    new_device("STATE")
    assert "path-unsafe" in cli("install", "--global", status=1).err


@pytest.mark.parametrize("folder", ["~/.claude/skills", "${CLAUDE_CONFIG_DIR:-~/.claude}/skills"])
def test_a_strangers_lock_cannot_reach_the_home_folder(cli, install, home, folder):
    install()
    Path("cartex.lock").write_text(lock_text().replace(".claude/skills", folder))
    assert "path-unsafe" in cli("install", status=1).err
    assert not home.exists()


PATHS = st.lists(st.sampled_from(["home", "a", "~", ".claude", "skills"]), max_size=4)


@given(root=PATHS, place=PATHS, is_global=st.booleans())
def test_a_locked_path_leads_back_and_names_no_home(home, tmp_path, root, place, is_global):
    root, place = tmp_path.joinpath(*root), tmp_path.joinpath(*place)
    text = lock_paths.write_path(place, None if is_global else root, None)
    assert lock_paths.real_path(lock_paths.read_path(text, root)) == place
    assert os.path.isabs(text) == (is_global and not place.is_relative_to(home))


@pytest.mark.parametrize("scope", [[], ["--global"]])
def test_linked_config_files_stay_links(cli, team, install, tmp_path, scope):
    install(*scope)
    links = [
        (config_folder() if scope else Path()) / "cartex.lock",
        config_folder() / "sources.json",
    ]
    (dotfiles := tmp_path / "dotfiles").mkdir()
    for link in links:
        link.symlink_to(shutil.move(link, dotfiles / link.name))
    team.release("1.1.0")
    team.build()
    cli("update", *scope)
    assert [link.is_symlink() for link in links] == [True, True]
    assert "1.1.0" in lock_text(dotfiles)


@pytest.mark.parametrize("content", [None, "{}", '{"schemaVersion": "cartex.lock/1"}'])
def test_nothing_is_written_through_a_strangers_link_to_a_lock(cli, exchange, tmp_path, content):
    outside = made.write(tmp_path / "outside", {"file": content} if content else {"other": ""})
    before = made.snapshot(outside)
    Path("cartex.lock").symlink_to(outside / "file")
    commit()
    ran = cli("install", NAME, "--from", exchange, "--host", "claude", status=1)
    assert "path-unsafe" in ran.err
    assert (made.snapshot(outside), SKILL.exists()) == (before, False)


def test_leftovers_are_reported_once_and_kept(cli, team, install):
    install()
    left = [f"node_modules/a/{n}.js" for n in range(20)] + ["tool/.venv/a", "package-lock.json"]
    made.write(SKILL, dict.fromkeys(left, "1"))
    report = cli("audit", "--json").json
    assert [item["code"] for item in report["findings"]] == ["install-leftovers"] * 3
    assert "JavaScript packages (20 files)" in report["findings"][0]["message"]
    assert report["skipped"] == ["leftovers"]
    team.release("1.1.0")
    team.build()
    assert cli("update").err.count("node_modules") == 1
    commit()
    assert "git tracks it" in cli("audit", status=1).out
    cli("uninstall", NAME)
    assert set(made.snapshot(SKILL)) == set(left)


def test_committed_files_that_look_like_a_repository_hide_nothing(cli, install):
    install()
    made.write(SKILL, {"node_modules/a.js": "1"})
    made.write(SKILL.parent, {"HEAD": "ref: refs/heads/main\n", "objects/x": "", "refs/x": ""})
    commit()
    assert "git tracks it" in cli("audit", status=1).out


def test_a_skill_has_its_own_name_and_one_that_may_not_load_is_named(cli, project, tmp_path):
    files = {f"{name}/{path}": data for name, (path, data) in (LOADABLE | FAULTY).items()}
    file = (
        made.write(tmp_path, {"a.acx": made.packed(made.write(tmp_path / "all", files))}) / "a.acx"
    )
    ran = cli("install", file, "--host", "codex", "--json")
    assert made.snapshot(Path(".agents/skills")).keys() == {*files, ".cartex/installed.json"}
    assert {item["where"] for item in findings(ran) if "load" in item["code"]} == set(FAULTY)
    assert "lowercase: A host may not load it: it has skill.md" in ran.err
    cli("audit")
    cli("uninstall", ran.json["id"])
    assert not list(project.rglob("*.md"))


@pytest.mark.parametrize("name", ["../天気", "天気/x", ".天気", "天\u202e気", "天" * 90])
def test_an_unsafe_name_is_never_a_folders(cli, project, tmp_path, name):
    source = made.write(tmp_path / "weather", {"SKILL.md": made.skill_text(name)})
    file = made.write(tmp_path, {"a.acx": made.packed(source)}) / "a.acx"
    (folder,) = cli("install", file, "--dir", "skills", "--json").json["skills"]
    assert folder in ("weather", "x")


def test_a_skill_that_the_first_release_gave_an_ascii_name_passes_and_is_renamed(
    cli, team, project
):
    team.add(made.packed(made.skill(team.folder / "work", "café")))
    cli("install", "org.example/cafe", "--from", team.build(), "--dir", "skills")
    Path("skills/café").rename("skills/cafe")
    receipts = Path("skills/.cartex/installed.json")
    receipts.write_text(receipts.read_text().replace("café", "cafe"))
    cli("audit")
    cli("install")
    assert sorted(os.listdir("skills")) == [".cartex", "café"]


def test_the_manual_lists_every_host():
    manual = (ROOT / "site/docs/reference/hosts.md").read_text()
    for name, host in HOSTS.items():
        assert f"| `{name}` | `{host.in_project}` | `{host.user_folder_text}` |" in manual
