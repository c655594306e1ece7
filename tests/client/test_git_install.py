"""Installing straight from a git repository: pinned, restored, updated, audited, and unsigned."""

import json
import shutil

import pytest

from support import made, plugins, remote
from support.repository import commit, git

HOST = ("--host", "claude")


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    made.skill(folder / "skills", "review", files={"run.sh": "echo 1\r\n"})
    made.skill(folder / "skills", "other")
    (folder / "skills/review/run.sh").chmod(0o755)
    git("init", "-q", "-b", "main", cwd=folder)
    commit(folder)
    return folder


def locked(project):
    return {e["id"]: e for e in json.loads((project / "cartex.lock").read_text())["git"]}


def codes(ran):
    return [finding["code"] for line in ran.lines for finding in line["findings"]]


def test_a_skill_is_pinned_restored_audited_updated_and_removed(
    cli, repository, project, new_device
):
    source, target = repository / "skills/review", project / ".claude/skills/review"
    shown = cli("install", "--git", repository.as_uri(), "--skill", "review", *HOST).out
    assert shown.index("Unsigned") < shown.index("Holds 1 script") < shown.index("Installed")
    first = made.snapshot(source)
    assert made.snapshot(target) == first
    assert locked(project)["review"]["commit"] == git("rev-parse", "HEAD", cwd=repository)
    assert "unsigned/review@" in cli("list").out

    made.write(source, {"notes.md": "See https://new.example.org/\n"})
    commit(repository)
    for mode, forgotten in ((("--offline",), ("STATE",)), ((), ())):
        shutil.rmtree(project / ".claude")
        new_device(*forgotten)
        cli("install", *mode)
        assert made.snapshot(target) == first
    new_device()
    assert codes(cli("audit", "--offline", "--json", status=1)) == ["install-unchecked"]
    cli("install", "--offline", status=2)
    assert cli("audit", "--json").json["skipped"] == ["signature"]
    (target / "run.sh").write_text("echo 2")
    assert "run.sh: It changed" in cli("audit", status=1).out
    (target / "run.sh").unlink()

    before = made.snapshot(project)
    shown = cli("update", "--dry-run").out
    assert shown.index("new.example.org") < shown.index("added review/notes.md")
    assert made.snapshot(project) == before
    assert cli("update", "--json").json["integrity"] == "unsigned"
    assert made.snapshot(target) == made.snapshot(source)

    made.write(repository, {"README.md": "Nothing of the skill's."})
    commit(repository)
    assert "up to date" in cli("update").err
    cli("uninstall", "review")
    assert not target.exists()
    assert json.loads((project / "cartex.lock").read_text())["schemaVersion"] == "cartex.lock/1"


def test_a_tag_stays_put_and_a_rewritten_or_emptied_branch_is_reported(cli, repository, project):
    git("tag", "v1", cwd=repository)
    cli("install", "--git", "../repository", *HOST)
    assert {entry["source"] for entry in locked(project).values()} == {"../repository"}
    made.write(repository, {"skills/review/run.sh": "echo 2"})
    git("rm", "-rq", "skills/other", cwd=repository)
    git("commit", "-qa", "--amend", "-m", "Again", cwd=repository)
    assert codes(cli("update", "--json", status=1)) == ["history-rewritten", "release-unknown"]
    assert (project / ".claude/skills/other/SKILL.md").exists()
    cli("install", "--git", "../repository", "--ref", "v1", *HOST)
    assert "up to date" in cli("update").err


def test_a_repository_that_is_a_plugin_is_installed_whole(cli, tmp_path, project):
    source = plugins.folder(tmp_path / "plugin")
    files = made.snapshot(source)
    git("init", "-q", cwd=source)
    commit(source)
    report = cli("install", "--git", source, "--dir", "plugins", "--json").json
    assert made.snapshot(project / "plugins/Ship.it") == files
    assert [fact["detail"] for fact in report["facts"][:2]] == [
        "MCP server db: ./db",
        "on Stop: ./guard.sh",
    ]
    cli("audit")


def test_a_faulty_or_ambiguous_skill_does_not_stop_the_others(cli, repository, project):
    made.skill(repository / "more", "review", body="Another.")
    (made.skill(repository, "linked") / "out").symlink_to("../../outside")
    commit(repository)
    install = ("install", "--git", repository, *HOST, "--json")
    assert sorted(codes(cli(*install, status=1))) == ["link-outside", "name-collision"]
    assert list(locked(project)) == ["other"]
    cli(*install, "--skill", "./more/review")
    assert "Did you mean 'review'?" in cli(*install, "--skill", "revew", status=1).err


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"digest": "sha256:" + "0" * 64}, "pin-mismatch"),
        ({"path": "../skills/review"}, "release-unknown"),
        ({"folders": ["../elsewhere"]}, "path-unsafe"),
        ({"source": "https://example.org/\0"}, "schema-invalid"),
        ({"commit": "main"}, "schema-invalid"),
    ],
)
def test_an_edited_lock_entry_installs_nothing(cli, repository, project, change, code):
    cli("install", "--git", repository, "--skill", "review", *HOST)
    shutil.rmtree(project / ".claude")
    lock = json.loads((project / "cartex.lock").read_text())
    lock["git"][0] |= change
    made.write(project, {"cartex.lock": lock})
    assert codes(cli("install", "--json", status=1)) == [code]
    assert not list(project.rglob("SKILL.md"))
    assert not (project.parent / "elsewhere").exists()


def test_unsigned_content_meets_no_demand_for_a_signer(cli, repository, project):
    cli("install", "--git", repository, "--skill", "other", *HOST)
    assert codes(cli("install", "--require", "trusted", "--json", status=1)) == ["unsigned"]
    made.write(project, {"cartex-policy.toml": "[deny]\nunsigned = true\n"})
    for command in ("install", "audit"):
        assert codes(cli(command, "--json", status=1)) == ["policy-violation"]


def test_wrong_usage_is_named(cli, project):
    for arguments in (("--skill", "a"), ("--git=-x",), ("--git", "missing"), ("--git=r", "a.acx")):
        cli("install", *arguments, *HOST, status=2)
    assert not list(project.iterdir())


def test_a_policy_judges_a_skill_by_its_own_licence_or_else_the_repositorys(
    cli, repository, project
):
    own = remote.skill("other", extra="license: GPL-3.0-only\n")
    made.write(repository, {"LICENSE": "Apache License, Version 2.0", "skills/other/SKILL.md": own})
    commit(repository)
    made.write(project, {"cartex-policy.toml": '[allow]\nlicenses = ["Apache-2.0"]\n'})
    assert (
        "'GPL-3.0-only' is not listed" in cli("install", "--git", repository, *HOST, status=1).err
    )
    assert list(locked(project)) == ["review"]
    cli("audit")
    (component,) = json.loads(cli("sbom").out)["components"]
    assert "Apache-2.0" in json.dumps(component["licenses"])


def test_the_advice_for_a_deleted_lock_works_without_one(cli, repository, project):
    cli("install", "--git", repository, "--skill", "review", *HOST)
    (project / "cartex.lock").unlink()
    shown = cli("audit", status=1).out
    assert "`cartex install`" not in shown
    assert "`cartex uninstall unsigned/review`" in shown
    cli("uninstall", "unsigned/review")
    assert not list(project.rglob("SKILL.md"))
    cli("audit")


def test_a_request_that_git_cannot_meet_says_what_to_give_instead(cli, repository, project):
    short = git("rev-parse", "--short=8", "HEAD", cwd=repository)
    for arguments, advice in (
        ((repository, "--ref", short), "needs its full hash"),
        (("example/skills",), "needs its whole URL"),
        ((f"{repository.as_uri()}/tree/main/skills",), "not that of a page"),
    ):
        assert advice in cli("install", "--git", *arguments, *HOST, status=2).err


def test_a_plugin_is_found_by_its_own_name_or_the_cause_is_given(cli, repository, project):
    plugins.folder(repository / "ship")
    made.write(repository, {".claude-plugin/marketplace.json": '{"plugins": [],}'})
    commit(repository)
    install = ("install", "--git", repository, "--dir", "plugins", "--skill")
    assert "Remove the comma" in cli(*install, "listed-only", status=1).err
    cli(*install, "Ship.it")
    assert "Did you mean 'ship-it'?" in cli("uninstall", "Ship.it", status=1).err
