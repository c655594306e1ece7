"""Tests of packing folders into cartridges, and of first drafts. They write to temporary folders."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import cartex
from cartex.author import tree
from cartex.author.cartridge_file import Draft, with_signature
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.frontmatter import STANDARD_KEYS, read_skill_text
from cartex.core.artifacts.cartridge.skills import ORIGINALS
from cartex.core.base.limits import LimitExceeded
from support import made
from support.outside import run, sample

PACK = ("--publisher", "org.example")
PLAIN = made.skill_text("review", "Reviews café menus.")
FRONTMATTERS = {
    "BOM": "\ufeff" + PLAIN,
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "UTF-16": PLAIN.encode("utf-16"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "blank line first": "\n" + PLAIN,
    "folded": "---\nname: review\ndescription: >-\n  Reviews\n  café menus.\n---\nGo.",
    "literal": "---\nname: review\ndescription: |\n  Reviews café menus.\n---",
    "extras": PLAIN.replace(
        "---\n#",
        "model: x\nmetadata:\n  on: 2026-01-01\n  deep: {a: [1]}\nallowed-tools: [A, B]\n---\n#",
    ),
    "capitalised keys": PLAIN.replace("name", "Name").replace("description", "Description"),
    "name with a space": PLAIN.replace("name: review", "name: Review "),
    "unquoted colon": PLAIN.replace("---\n#", "argument-hint: use when: it's [a] [b]\n---\n#"),
    "none": "# Review\n\nReviews café menus.\n",
}


def round_trip(cli, source, name="review"):
    """Pack and install a skill, check that it is unchanged, and return its cartridge."""
    cli("pack", source, "-o", "c.acx", *PACK)
    cli("install", "c.acx", "--dir", "skills")
    assert made.snapshot(Path("skills", name)) == made.snapshot(source)
    assert cartex.lint(Path("c.acx").read_bytes()).findings == ()
    return Cartridge(Path("c.acx").read_bytes())


@pytest.mark.parametrize("name", FRONTMATTERS)
def test_frontmatter_is_stored_conforming_and_comes_back_as_written(cli, tmp_path, name):
    cartridge = round_trip(cli, made.write(tmp_path / "review", {"SKILL.md": FRONTMATTERS[name]}))
    stored = yaml.safe_load(
        cartridge.rom.files["rom/skills/review/SKILL.md"].read().decode().split("---")[1]
    )
    assert stored.keys() <= set(STANDARD_KEYS)
    assert (stored["name"], stored["description"].strip()) == ("review", "Reviews café menus.")
    assert cartridge.card.description == "Reviews café menus."


def test_an_unquoted_colon_is_read_as_meant(tmp_path):
    data = made.packed(made.skill(tmp_path, description="Use when: it's late\n  or: early"))
    assert cartex.inspect(data).contents.skills[0].description == "Use when: it's late or: early"


def test_broken_frontmatter_names_the_file_and_line(cli, tmp_path):
    made.write(tmp_path, {"all/a/SKILL.md": "---\nname: a\ndescription: b\nname: c\n---\n"})
    assert "a/SKILL.md: line 4" in cli("pack", "all", "-o", "c.acx", *PACK, status=1).err


def test_awkward_files_come_back_byte_for_byte(cli, tmp_path):
    names = [
        "__init__.py",
        ".gitignore",
        "a b/说明 (1).md",
        "x" * 200,
        "it's;$(x).sh",
        "nested/SKILL.md",
    ]
    source = made.skill(
        tmp_path, files=dict.fromkeys(names, "same") | {"empty": "", "bin": bytes(range(256))}
    )
    (source / "it's;$(x).sh").chmod(0o755)
    cartridge = round_trip(cli, source)
    run("sqlite3", "c.acx", "-Ax")
    assert {f"rom/{path}": data for path, (data, _) in made.snapshot(tmp_path / "rom").items()} == {
        name: file.read() for name, file in cartridge.rom.files.items()
    }


@given(
    st.binary(max_size=40), st.text(max_size=60), st.sampled_from(["utf-8", "utf-16", "utf-8-sig"])
)
def test_any_skill_text_is_restored_exactly(tmp_path_factory, body, description, encoding):
    text = f"---\nname: x\nextra: 1\ndescription: {json.dumps(description)}\n---\n".encode(encoding)
    original = text + (body if encoding == "utf-8" else b"")
    data = made.packed(made.write(tmp_path_factory.mktemp("skill"), {"SKILL.md": original}))
    assert Cartridge(data).skills[0].files[0].read() == original
    assert cartex.lint(data).findings == ()


def test_fields_that_the_publisher_did_not_give_stay_empty(tmp_path):
    inspection = cartex.inspect(made.packed(made.skill(tmp_path)))
    card, contents = inspection.card, inspection.contents
    assert (card.license, card.authors, card.tags, contents.capabilities, contents.role) == (
        None,
        (),
        (),
        [],
        "",
    )


def test_the_same_content_gives_the_same_bytes_wherever_it_lies(tmp_path):
    one, two = (
        made.skill(tmp_path / "a"),
        made.skill(tmp_path / "b", files={".git/HEAD": "x", "a.pyc": "x"}),
    )
    os.utime(two / "SKILL.md", (1, 1))
    assert made.packed(one) == made.packed(two)


def test_what_is_left_out_is_named(cli, tmp_path):
    made.write(tmp_path / "repo", {"README.md": "x", "docs/a.md": "x", ".git/HEAD": "x"})
    (
        made.skill(tmp_path / "repo/skills", files={"__pycache__/a.pyc": "x", "notes~": "x"})
        / "hollow"
    ).mkdir()
    said = cli("pack", "repo", "-o", "repo/c.acx", *PACK).err
    for name in ("README.md", "docs/", ".git", "__pycache__", "notes~", "hollow/"):
        assert name in said


def test_links_inside_the_tree_are_followed_once(cli, tmp_path):
    repo = made.write(tmp_path / "repo", {"shared/style.md": "Be brief."})
    skill = made.skill(repo / "skills")
    (skill / "style.md").symlink_to("../../shared/style.md")
    (skill / "loop").symlink_to(".")
    (repo / "again").symlink_to("skills")
    (repo / ".gemini/alias").mkdir(parents=True)
    (repo / ".gemini/alias/SKILL.md").symlink_to(skill / "SKILL.md")
    assert "2 linked skills" in cli("pack", repo, "-o", "c.acx", *PACK).err
    assert cli("install", "c.acx", "--dir", "out", "--json").json["skills"] == ["review"]
    assert made.snapshot(tmp_path / "out/review").keys() == {"SKILL.md", "style.md"}
    assert not (tmp_path / "out/review/style.md").is_symlink()


@pytest.mark.parametrize(
    ("link", "target"),
    [("review/key", "outside/f"), ("more", "outside"), ("review/g", "repo/.git/config")],
)
def test_a_link_that_leaves_the_tree_is_refused_by_name(cli, tmp_path, link, target):
    made.write(tmp_path, {"outside/f": "private", "repo/.git/config": "private"})
    made.skill(tmp_path / "repo")
    (tmp_path / "repo" / link).symlink_to(tmp_path / target)
    assert f"{link}: This link leaves" in cli("pack", "repo", "-o", "c.acx", *PACK, status=1).err


def test_a_link_out_of_the_tree_that_cannot_be_a_skill_is_only_a_warning(cli, tmp_path):
    made.write(tmp_path, {"outside/notes.md": "private"})
    made.skill(tmp_path / "repo")
    (tmp_path / "repo/notes.md").symlink_to(tmp_path / "outside/notes.md")
    assert "notes.md: Left out. This link leaves" in cli("pack", "repo", "-o", "c.acx", *PACK).err


def test_a_folder_with_too_many_entries_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "_MAX_ENTRIES", 3)
    made.write(tmp_path, dict.fromkeys(["a", "b/c"], ""))
    assert list(tree.read_tree(tmp_path).files) == ["a", "b/c"]
    made.write(tmp_path, {"d": ""})
    with pytest.raises(LimitExceeded, match="more than 3 files and folders"):
        tree.read_tree(tmp_path)


def test_colliding_names_get_a_clear_error(cli, tmp_path):
    made.skill(tmp_path / "case", files={"A.md": "1", "a.md": "2"})
    assert "collides with 'review/A.md'" in cli("pack", "case", "-o", "c.acx", *PACK, status=1).err
    for team in ("red", "blue"):
        made.skill(tmp_path / "repo" / team / "skills", body=team)
    assert (
        "blue/skills/review/, red/skills/review/"
        in cli("pack", "repo", "-o", "c.acx", *PACK, status=1).err
    )
    cli("pack", "repo", "-o", "c.acx", "--rename-duplicates", *PACK)
    assert cli("install", "c.acx", "--dir", "out", "--json").json["skills"] == [
        "blue-review",
        "red-review",
    ]
    assert [
        line["id"] for line in cli("pack", "repo", "--each", "-o", "each", "--json", *PACK).lines
    ] == ["blue-review", "red-review"]


def test_each_packs_the_rest_when_one_skill_is_refused(cli, tmp_path):
    made.write(
        tmp_path,
        {
            "repo/bad/SKILL.md": "---\nname: bad\n",
            "repo/cartridge.toml": 'license = "MIT"\nid = "all"',
        },
    )
    made.skill(tmp_path / "repo")
    assert [
        line["ok"]
        for line in cli("pack", "repo", "--each", "-o", "out", "--json", *PACK, status=1).lines
    ] == [False, True]
    assert cartex.inspect((tmp_path / "out/review.acx").read_bytes()).card.license == "MIT"


def test_settings_reach_the_cartridge(tmp_path):
    settings = 'name = "Rev"\ntags = ["a"]\nauthors = ["Team"]\n'
    settings += '[harness]\nhosts = ["example.org"]\n[loop]\nmax_turns = 7'
    cartridge = Cartridge(
        made.packed(made.skill(tmp_path, files={"cartridge.toml": settings.encode("utf-16")}))
    )
    assert (cartridge.card.name, cartridge.card.tags, cartridge.card.authors) == (
        "Rev",
        ("a",),
        ({"name": "Team"},),
    )
    parts = dict(cartridge.parts())
    assert json.loads(parts["file:rom/policy/loop-context-policy.json"])["loop"]["maxTurns"] == 7
    assert b"example.org" in parts["file:rom/manifest/harness-requirements.json"]


def test_a_mistyped_setting_is_named(cli, tmp_path):
    source = made.skill(tmp_path, files={"cartridge.toml": 'licence = "MIT"'})
    assert "Did you mean 'license'?" in cli("pack", source, "-o", "c.acx", *PACK, status=1).err


def test_an_agent_package_keeps_field_learned_memory_out(cli, tmp_path):
    package = made.copy_writable(
        sample("acx-registry/templates/starter-agent-package"), tmp_path / "agent"
    )
    (record,) = json.loads((package / "memory-records.json").read_text())
    private = record | {"id": "secret-plans", "repoId": "acme", "markdownPath": "knowledge/acme.md"}
    made.write(package, {"memory-records.json": [record, private], "knowledge/acme.md": "acme"})
    assert "secret-plans" in cli("pack", package, "-o", "c.acx", *PACK).err
    shown = cli("inspect", "c.acx", "--json").json
    assert (shown["id"], shown["contents"]["role"], len(shown["contents"]["memories"])) == (
        "todo-agent-id",
        "backend_dev",
        1,
    )
    assert b"acme" not in (tmp_path / "c.acx").read_bytes()


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"path": "../../x"}, "path-unsafe"),
        ({"path": "/etc/x"}, "path-unsafe"),
        ({"path": "a\\..\\x"}, "path-unsafe"),
        ({"path": ".GIT/hooks/x"}, "path-unsafe"),
        ({"path": "skill.md"}, "name-collision"),
        ({"path": "SKILL.md/x"}, "name-collision"),
        ({"mode": 4755}, "originals-invalid"),
        ({"frontmatter": "x"}, "originals-invalid"),
    ],
)
def test_verify_checks_what_a_signer_says_to_restore(cli, tmp_path, cartridge, entry, code):
    draft = Draft.of(Cartridge(cartridge))
    originals = {
        "schemaVersion": "cartex.originals/1",
        "files": {"rom/skills/review/scripts/run.sh": entry},
    }
    draft.files[ORIGINALS] = json.dumps(originals).encode()
    unsigned = draft.to_bytes()
    made.write(
        tmp_path, {"c.acx": with_signature(unsigned, Cartridge(unsigned), made.KEY, made.WHEN)}
    )
    assert code in cli("verify", "c.acx", status=1).out
    cli("install", "c.acx", "--dir", "out", status=1)
    assert os.listdir() == ["c.acx"]


@pytest.mark.parametrize("what", ["skill", "plan", "workflow", "graph"])
def test_a_new_draft_passes_lint_and_can_be_published(cli, what):
    cli("init", "r")
    path = cli("new", what, "r/sources/My First", "--json").json["path"]
    cli("lint", path)
    cli("new", what, "r/sources/My First", status=1)
    assert cli("build", "--registry", "r", "--json").json["artifacts"] == 1
    shutil.rmtree("dist")


@pytest.mark.parametrize(
    ("lines", "fields"),
    [
        ("description: Use when: a\n\n  and: b", {"description": "Use when: a\nand: b"}),
        ("metadata:\n  short: Use: it\n  n: 1", {"metadata": {"short": "Use: it", "n": "1"}}),
        ("a: x: y\nb: |\n  c: d: e\n\n  f: g: h", {"a": "x: y", "b": "c: d: e\n\nf: g: h\n"}),
    ],
)
def test_an_unquoted_colon_is_read_as_meant_at_any_depth(lines, fields):
    assert read_skill_text(f"---\n{lines}\n---\n".encode()).fields == fields


@pytest.mark.parametrize(
    ("line", "cause"),
    [("b:\xa0c", "no-break space"), ("b: \x1b[0m", "control character"), ("- b", "Not valid")],
)
def test_broken_frontmatter_is_reported_at_the_line_that_cannot_be_repaired(line, cause):
    with pytest.raises(cartex.Refused, match=f"line 3: .*{cause}"):
        read_skill_text(f"---\na: Use when: asked\n{line}\nz: y\n---\n".encode())


def test_many_blank_crlf_lines_before_the_text_do_not_hang():
    assert read_skill_text(b"\r\n" * 200 + b"Hello").fields == {}


def test_each_takes_an_id_from_the_skill_if_its_folder_gives_none(cli, tmp_path):
    made.write(tmp_path, {"all/数据库/SKILL.md": made.skill_text("backup")})
    assert cli("pack", "all", "--each", "-o", "out", *PACK, "--json").json["id"] == "backup"


@pytest.mark.parametrize("name", ["true", "null", "007"])
def test_a_draft_keeps_a_name_that_yaml_could_misread(cli, name):
    cli("new", "plan", name)
    assert cli("plan", "check", f"{name}.plan.yaml", "--json").json["name"].endswith(name)
    cli("new", "skill", name)
    assert next(yaml.safe_load_all(Path(name, "SKILL.md").read_text()))["name"] == name
