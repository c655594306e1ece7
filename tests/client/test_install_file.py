import shutil
from pathlib import Path

import pytest

from support import made, variants

SKILLS = Path("skills")


@pytest.fixture
def install(cli, tmp_path):
    """Install a new version of one cartridge, which holds the skills given."""

    def run(skills, status=0, name="kit"):
        shutil.rmtree(tmp_path / name, ignore_errors=True)
        for skill, files in skills.items():
            made.skill(tmp_path / name, skill, files)
        made.write(tmp_path, {"c.acx": made.packed(tmp_path / name)})
        return cli("install", "c.acx", "--dir", SKILLS, status=status)

    return run


def test_only_signed_files_are_written(cli, tmp_path, cartridge):
    made.write(
        tmp_path,
        {
            "used": variants.add_file("save/skills/review/x")(cartridge),
            "bad": variants.add_file("rom/skills/review/x")(cartridge),
        },
    )
    cli("install", "bad", "--dir", SKILLS, status=1)
    assert not SKILLS.exists()
    cli("install", "used", "--dir", SKILLS)
    assert made.snapshot(SKILLS / "review").keys() == {"SKILL.md", "notes.md", "scripts/run.sh"}


def test_an_unsigned_mode_makes_nothing_executable(cli, tmp_path, cartridge):
    made.write(tmp_path, {"c": variants.ORDINARY_CARTRIDGES["modes and times"](cartridge)})
    cli("install", "c", "--dir", SKILLS)
    assert not any(executable for _, executable in made.snapshot(SKILLS).values())


@pytest.mark.parametrize("existing", ["b/SKILL.md", "B/SKILL.md", "b"])
def test_a_skill_that_cartex_did_not_install_is_never_touched(install, existing):
    before = made.snapshot(made.write(SKILLS, {existing: "mine"}))
    install({"a": {}, "b": {}}, status=1)
    assert made.snapshot(SKILLS) == before


def test_another_cartridges_skill_is_never_replaced(install):
    install({"a": {}})
    assert (
        "org.example/kit has a skill of this name" in install({"a": {}}, status=1, name="other").err
    )


def test_a_link_in_a_skills_place_is_not_followed(install, tmp_path):
    install({"a": {}})
    (SKILLS / "a").rename("elsewhere")
    (SKILLS / "a").symlink_to(tmp_path / "elsewhere")
    install({"a": {"new": "x"}}, status=1)
    assert made.snapshot(tmp_path / "elsewhere").keys() == {"SKILL.md"}


def test_an_upgrade_keeps_local_work_and_drops_what_is_gone(install):
    install({"a": {"same": "1", "changes": "1", "goes": "1"}, "b": {}})
    made.write(SKILLS / "a", {"same": "my edit", "mine": "my file"})
    assert "Kept your own changes" in install({"a": {"same": "1", "changes": "2"}}).err
    files = {
        path: data for path, (data, _) in made.snapshot(SKILLS / "a").items() if path != "SKILL.md"
    }
    assert files == {"same": b"my edit", "mine": b"my file", "changes": b"2"}
    assert not (SKILLS / "b").exists()


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [({"f": "edit"}, {"f": "2"}), ({"f": "edit"}, {}), ({"g": "mine"}, {"f": "1", "g": "2"})],
)
def test_a_conflict_with_local_work_changes_nothing(install, mine, theirs):
    install({"a": {"f": "1"}})
    before = made.snapshot(made.write(SKILLS / "a", mine).parent)
    assert "local-edits" in install({"a": theirs}, status=1).err
    assert made.snapshot(SKILLS) == before
