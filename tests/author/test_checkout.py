"""Tests that every git checkout of a commit packs the same, and that leftovers are not packed."""

import shutil
from pathlib import Path

import pytest

from cartex.author.pack import PackOptions, pack
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import Refused
from cartex.core.reports import Identity
from support import made
from support.repository import git


def packed(folder):
    return pack(Path(folder), PackOptions(Identity("org.example", "kit")), made.KEY, made.WHEN)


def said(signed):
    return "\n".join(map(str, signed.findings))


def files(signed):
    return {f.path: f.read() for skill in Cartridge(signed.data).skills for f in skill.files}


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    root = tmp_path_factory.mktemp("origin")
    own = {"dos.txt": "a\r\n", "run.bat": "a\r\n", "docs/a.md": "a\n", "logo.bin": b"\0\r\n"}
    made.skill(root / "skills", files=own)
    made.write(root, {"shared/run.sh": "echo hi\n", ".gitattributes": "*.bat eol=crlf\n"})
    (root / "shared/run.sh").chmod(0o755)
    (root / "common").symlink_to("shared")
    (root / "skills/review/scripts").symlink_to("../../common")
    (root / "skills/review/go.sh").symlink_to("scripts/run.sh")
    git("init", "-q", cwd=root)
    git("add", "-A", cwd=root)
    git("commit", "-qm", "Start", cwd=root)
    return root


@pytest.mark.parametrize("setting", ["core.autocrlf=true", "core.symlinks=false"])
def test_a_setting_of_git_changes_nothing_that_is_signed(origin, setting):
    git("clone", "-q", "-c", setting, origin, "clone")
    signed = packed("clone")
    assert signed.digest == packed(origin).digest
    assert setting.partition("=")[0] in said(signed)
    assert "core." not in said(packed(origin))


def test_lost_executable_bits_are_restored_or_named(origin):
    git("clone", "-q", origin, "clone")
    Path("clone/shared/run.sh").chmod(0o644)
    assert packed("clone").digest != packed(origin).digest
    assert "core.fileMode" in said(packed("clone"))
    git("config", "core.fileMode", "false", cwd="clone")
    Path("clone/skills/review/SKILL.md").chmod(0o755)
    assert packed("clone").digest == packed(origin).digest


def test_real_edits_are_packed(origin):
    git("clone", "-q", "-c", "core.autocrlf=true", "-c", "core.symlinks=false", origin, "clone")
    made.write(Path("clone/skills/review"), {"docs/a.md": "b\r\n", "go.sh": "echo mine\n"})
    content = files(packed("clone"))
    assert (content["docs/a.md"], content["go.sh"]) == (b"b\n", b"echo mine\n")


def test_the_setting_is_named_where_cartex_cannot_tell(origin):
    git("-c", "core.autocrlf=true", "clone", "-q", "-c", "core.symlinks=false", origin, "clone")
    assert "If core.autocrlf was set" in said(packed("clone"))
    shutil.rmtree("clone/.git")
    assert "may be a link that git wrote as text (core.symlinks)" in said(packed("clone"))


def test_worktrees_and_sparse_checkouts(origin):
    git("clone", "-q", origin, "clone")
    git("-c", "core.symlinks=false", "worktree", "add", "-q", "trees/next", cwd="clone")
    assert packed("clone/trees/next").digest == packed(origin).digest
    made.skill(Path("clone/trees/next/skills"), "unfinished")
    assert packed("clone").digest == packed(origin).digest
    git("sparse-checkout", "set", "--no-cone", "/*", "!docs", cwd="clone")
    with pytest.raises(Refused, match=r"sparse checkout.*skills/review/docs"):
        packed("clone")


def test_earlier_output_is_left_out_and_named(tmp_path):
    leftovers = ["old.acx", "dist/review.skill", "env/pyvenv.cfg", "site/exchange.json"]
    leftovers += ["site/index.html", "site/data/a"]
    signed = packed(made.skill(tmp_path, files=dict.fromkeys([*leftovers, "assets/a.acx"], "x")))
    assert sorted(files(signed)) == ["SKILL.md", "assets/a.acx"]
    assert "dist/review.skill, env, old.acx, site." in said(signed)


def test_frontmatter_findings_name_the_line_and_the_key(tmp_path):
    assert "(description, line 3)" in said(packed(made.skill(tmp_path, description="Use: it")))
    with pytest.raises(Refused, match=r"line 4: .*See the key metadata"):
        packed(made.write(tmp_path / "b", {"SKILL.md": "---\nname: b\nmetadata:\n\t- a\n---\n"}))


def test_names_that_hosts_depend_on(tmp_path):
    assert Cartridge(packed(made.skill(tmp_path, "天気")).data).card.name == "天気"
    lowercase = made.write(tmp_path / "two", {"skill.md": made.skill_text("two")})
    assert "only from SKILL.md" in said(packed(lowercase))
