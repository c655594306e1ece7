"""`where` and `sbom` say what projects really hold, and name what they could not check."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from support import made, plugins
from support.repository import commit, git

REVIEW = ".claude/skills/review"


@pytest.fixture
def fleet(cli, team, installed, project, monkeypatch):
    """Checkouts that hold the skill in each of the ways that it can be held."""
    top = team.folder / "fleet"
    for name in ("intact", "edited", "locked", "broken", "deep/down/newer"):
        shutil.copytree(project, top / name)
    shutil.copytree(installed, top / "copied/.cursor/skills/review")
    (top / "edited" / REVIEW / "notes.md").write_text("Edited.")
    shutil.rmtree(top / "locked/.claude")
    (top / "broken/cartex.lock").write_text("<<<<<<< ours\n")
    team.build()
    monkeypatch.chdir(top / "deep/down/newer")
    cli("update")
    monkeypatch.chdir(top)
    return top


def found(ran):
    copies = (line for line in ran.lines if "project" in line)
    return {Path(each["project"]).name: (each["version"], each["files"]) for each in copies}


def test_where_finds_every_copy_and_lists_the_unreadable_lock(cli, fleet, new_device):
    before = made.snapshot(fleet)
    expected = {
        "intact": ("1.0.0", "intact"),
        "edited": ("1.0.0", "changed"),
        "locked": ("1.0.0", "not-installed"),
        "broken": ("1.0.0", "intact"),
        "copied": ("1.0.0", "intact"),
    }
    ran = cli("where", "org.example/review@<1.1", ".", "--json", status=1)
    assert found(ran) == expected
    assert ran.lines[-1]["path"] == str(fleet / "broken/cartex.lock")
    for name in ("review", made.KEY.public.keyid):
        ran = cli("where", name, ".", "deep", "--json", status=1)
        assert found(ran) == expected | {"newer": ("1.1.0", "intact")}
    assert "changed (review/notes.md)" in cli("where", "review", "edited").out
    assert cli("where", "review@2", "intact", status=1).out == ""
    cli("where", "review", "nowhere", status=2)
    cli("where", "review@nonsense", ".", status=2)
    new_device()
    ran = cli("where", "review", "intact", "--json", "--offline")
    assert found(ran) == {"intact": ("1.0.0", "unchecked")}
    assert found(cli("where", "review@1.0.0", ".", "--json", status=1)) == expected
    assert made.snapshot(fleet) == before


def test_where_is_not_misled_by_a_receipt(cli, fleet):
    newer = fleet / "deep/down/newer"
    shutil.rmtree(newer / REVIEW)
    shutil.copytree(fleet / "intact" / REVIEW, newer / REVIEW)
    ran = cli("where", "review@1.0.0", "intact", "deep", "--json")
    assert found(ran)["newer"] == ("1.0.0", "intact")
    receipts = fleet / "edited/.claude/skills/.cartex/installed.json"
    content = json.loads(receipts.read_text())
    del content["skills"]["review"]["files"]["notes.md"]
    receipts.write_text(json.dumps(content))
    (fleet / "edited" / REVIEW / "notes.md").unlink()
    assert cli("where", "review", "edited", "--json").json["changed"] == ["review/notes.md"]


def sbom(cli, *more, status=0):
    """Return the components by name, once the document has passed the official schema."""
    text = cli("sbom", *more, status=status).out
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    document = json.loads(text)
    assert ("compositions" in document) == bool(status)
    return {
        each["name"]: each | {item["name"]: item["value"] for item in each["properties"]}
        for each in document["components"]
    }


def test_sbom_has_names_digests_licences_and_signers(cli, team, project, new_device):
    assert sbom(cli) == {}
    for name, licence in (("open", "MIT OR Apache-2.0"), ("prose", "See LICENSE.txt (here")):
        text = f"---\nname: {name}\ndescription: Helps.\nlicense: {licence}\n---\nGo.\n"
        team.add(made.packed(made.write(team.folder / name, {"SKILL.md": text})))
    names = ("org.example/open", "org.example/prose")
    cli("install", *names, "--from", team.build(), "--host", "claude", "--host", "codex")
    made.skill(project / ".cursor/skills", "own")
    new_device()
    components = sbom(cli)
    entry, signed = json.loads(Path("cartex.lock").read_text())["cartridges"][0], components["open"]
    assert (signed["group"], signed["version"]) == ("org.example", "1.0.0")
    assert f"sha256:{signed['hashes'][0]['content']}" == entry["digest"]
    assert signed["licenses"] == [{"expression": "MIT OR Apache-2.0"}]
    assert signed["cartex:signer"] == made.KEY.public.keyid
    assert len(signed["evidence"]["occurrences"]) == 2
    assert "expression" not in components["prose"]["licenses"][0]
    assert components["own"]["cartex:signature"] == "unsigned"
    assert sbom(cli, "--offline", status=1)["open"]["cartex:signature"] == "unchecked"


def test_plugins_git_installs_and_upstream_commits_are_covered(cli, team, project, new_device):
    theirs = team.folder / "their skills"
    for name in ("review", "direct"):
        text = f"---\nname: {name}\ndescription: Helps.\nlicense: MIT\n---\nGo.\n"
        made.write(theirs, {f"skills/{name}/SKILL.md": text})
    git("init", "-q", cwd=theirs)
    commit(theirs)
    head = git("rev-parse", "HEAD", cwd=theirs)
    team.run("upstream", "add", "theirs", theirs.as_uri())
    team.run("upstream", "sync")
    team.add(made.packed(plugins.folder(team.folder / "plugin")))
    team.build("--bump")
    (review,) = (path.parts[-4:-2] for path in team.registry.glob("cartridges/*/*review/*/*.acx"))
    cli("install", "/".join(review), "--from", team.out, "--host", "claude")
    cli("install", "org.example/ship-it", "--from", team.out, "--dir", "plugins")
    cli("install", "--git", theirs.as_uri(), "--skill", "direct", "--host", "claude")
    new_device()
    cli("audit", "--strict")

    components = sbom(cli)
    assert components["ship-it"]["cartex:kind"] == "plugin"
    for name, signature in ((review[1], "verified"), ("direct", "unsigned")):
        assert components[name]["cartex:signature"] == signature
        assert components[name]["pedigree"] == {"commits": [{"uid": head}]}
        assert components[name]["externalReferences"][0]["url"] == theirs.as_uri()

    assert cli("where", f"review@{head[:8]}", ".", "--json").json["upstream"]["commit"] == head
    cli("where", f"review@{'f' * 40}", ".", status=1)
    assert "unsigned, as in its commit" in cli("where", "org.example/direct@1", ".").out
    assert "ship-it@1.0.0 in plugins: as signed" in cli("where", "deploy", ".").out
    (project / "plugins/Ship.it/guard.sh").write_text("Edited.")
    assert cli("where", "ship-it", ".", "--json").json["changed"] == ["Ship.it/guard.sh"]
    plugins.folder(project / "plugins/other")
    assert "plugins/other" in cli("audit", "--strict", status=1).err


@pytest.mark.parametrize("name", ["Ship.it", "ship-it", "org.example/ship-it", "Deploy"])
def test_where_finds_a_plugin_by_any_of_its_names_however_it_got_there(cli, tmp_path, name):
    source = plugins.folder(tmp_path / "source")
    plugins.folder(tmp_path / "fleet/copied/.claude/skills/Ship.it")
    git("init", "-q", cwd=source)
    commit(source)
    (tmp_path / "fleet/installed").mkdir()
    with chdir(tmp_path / "fleet/installed"):
        cli("install", "--git", source, "--host", "claude")
    assert found(cli("where", name, "fleet", "--json")).keys() == {"copied", "installed"}
