"""A kill or a failed write at any point leaves the old state or the new, and loses nothing."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from cartex.core.base.digests import sha256_hex
from cartex.system.folders import state_folder
from support import made, processes

NAME = "org.example/review"
SKILL = Path(".claude/skills/review")


def tree(folder):
    """Every file, and every folder too, so that an empty one that is left behind shows."""
    return made.snapshot(folder), sorted(folder.rglob("*"))


@pytest.fixture
def rewind(cli, team, project, tmp_path_factory):
    """Install 1.0.0 and add a file to it. Return a function that goes back to that moment."""
    team.release()
    team.release("1.1.0")
    cli("install", f"{NAME}@1.0.0", "--from", team.build(), "--host", "claude")
    made.write(SKILL, {"mine.md": "Mine."})
    cli("get", f"{NAME}@1.1.0", "--from", team.out, "-o", tmp_path_factory.mktemp("got"))
    copies = {folder: tmp_path_factory.mktemp("copy") for folder in (project, state_folder())}
    for folder, copy in copies.items():
        shutil.copytree(folder, copy, dirs_exist_ok=True)

    def rewind():
        for folder, copy in copies.items():
            for path in folder.iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            shutil.copytree(copy, folder, dirs_exist_ok=True)

    return rewind


UPGRADE = ("install", f"{NAME}@1.1.0", "--host", "codex")
MISHAPS = processes.MISHAPS | {"one failure": processes.failing_once}


def count_changes(command, tmp_path):
    """Run a command, and return the number of changes that it makes to files and folders."""
    log = os.open(tmp_path / "changes", os.O_WRONLY | os.O_CREAT)
    processes.finish(processes.start(*command, prepare=processes.logging_changes(log)))
    os.close(log)
    return (tmp_path / "changes").stat().st_size


@pytest.mark.parametrize(
    ("mishap", "command"),
    [*((mishap, UPGRADE) for mishap in MISHAPS), ("killed", ("uninstall", NAME))],
)
def test_a_stopped_change_leaves_the_old_state_or_the_new(
    cli, rewind, project, tmp_path, mishap, command
):
    old, steps = tree(project), count_changes(command, tmp_path)
    new, outcomes = tree(project), set()
    for step in range(0, steps, 1 if mishap != "disk full" else 4):
        rewind()
        status = processes.finish(processes.start(*command, prepare=MISHAPS[mishap](step)))
        left = tree(project)
        if mishap != "killed" and status:
            assert (status, left) == (2, old), step
        if left not in (old, new):
            visible = {path: file for path, file in left[0].items() if ".cartex-tmp-" not in path}
            is_reported = "install-interrupted" in cli("list", status=None).err
            assert is_reported or visible in (old[0], new[0]), step
            assert tree(project) == left
            cli("uninstall", "nothing", status=1)  # It recovers, and changes nothing else.
        assert tree(project) in ([new] if status == 0 else [old, new]), step
        outcomes.add(tree(project) == new)
    assert False in outcomes if mishap == "disk full" else outcomes == {False, True}


def kill_when(rewind, condition):
    """Leave the project as an upgrade does that is killed at the first moment of `condition`."""
    rewind()
    prepare = processes.at_first_change_when(condition)
    assert processes.finish(processes.start(*UPGRADE, prepare=prepare)) < 0


def first_folder_is_new():
    return Path(".agents/skills/review").exists()


def test_recovery_keeps_what_was_edited_after_the_kill(cli, rewind):
    kill_when(rewind, first_folder_is_new)
    made.write(SKILL, {"later.md": "Later."})
    assert "was undone" in cli("install").err
    assert made.snapshot(SKILL).keys() == {"SKILL.md", "mine.md", "later.md"}
    assert not first_folder_is_new()


def test_recovery_keeps_a_lock_that_was_pulled_after_the_kill(cli, rewind):
    kill_when(rewind, lambda: not SKILL.exists())
    made.write(Path(), {"cartex.lock": {"cartridges": []}})
    cli("install")
    assert json.loads(Path("cartex.lock").read_text()) == {"cartridges": []}
    assert made.snapshot(SKILL).keys() == {"mine.md"}


def test_recovery_keeps_a_skill_that_it_cannot_put_back(cli, rewind, project):
    kill_when(rewind, lambda: not SKILL.exists())
    made.write(SKILL, {"other.md": "From git."})
    assert "earlier copy of a skill was kept" in cli("install").err
    cli("install")
    assert list(project.rglob("old-*/mine.md"))


def test_recovery_does_not_install_staged_files_that_were_changed(cli, rewind, project):
    kill_when(rewind, first_folder_is_new)
    (staged,) = project.glob(".claude/skills/.cartex/*/new-*/SKILL.md")
    staged.write_text("Planted.")
    cli("install")
    assert "1.0.0" in (SKILL / "SKILL.md").read_text()


def test_recovery_can_itself_be_killed(cli, rewind, project):
    old = tree(project)
    for step in itertools.count():
        kill_when(rewind, lambda: not SKILL.exists())
        shutil.rmtree(next(project.glob(".claude/skills/.cartex/*/new-*/mine.md")).parent)
        processes.finish(processes.start("uninstall", "x", prepare=processes.at_change(step)))
        is_done = tree(project) == old
        cli("uninstall", "nothing", status=1)
        assert tree(project) == old, step
        if is_done:
            break


def test_a_cartridge_that_the_first_release_installed_from_a_file_can_be_removed(
    cli, project, cartridge, new_device
):
    cli("install", made.write(project, {"c.acx": cartridge}) / "c.acx", "--host", "claude")
    installed = made.snapshot(SKILL)
    new_device()
    assert "install-unchecked" in cli("uninstall", NAME, status=1).err
    key = sha256_hex(os.fsencode(project / "cartex.lock"))[:32]
    (state_folder() / "projects" / key).mkdir(parents=True)
    assert "install-unchecked" in cli("audit", status=1).out
    assert "a copy is kept" in cli("uninstall", NAME).err
    (copy,) = state_folder().glob("kept/*/review")
    assert (made.snapshot(copy), SKILL.exists()) == (installed, False)
