"""A registry of nothing but real public collections publishes them, and they install unchanged."""

import os
import shutil
from pathlib import Path

import pytest

from cartex.core.artifacts.cartridge.artifact import Cartridge
from support import made

GENERATED_MANIFEST = ".claude-plugin/plugin.json"


@pytest.mark.peers
def test_real_collections_are_republished_byte_for_byte(cli):
    if not os.environ.get("SKILL_COLLECTIONS"):
        pytest.skip("needs SKILL_COLLECTIONS, a folder of clean git checkouts of skill collections")
    checkouts = sorted(Path(os.environ["SKILL_COLLECTIONS"]).resolve().iterdir())
    made.write(Path("registry"), {"cartex.toml": 'publisher = "org.example"\n'})
    members = []
    for number, checkout in enumerate(checkouts):
        ran = cli("upstream", "add", f"u{number}", checkout.as_uri(), "--json", status=None)
        members += [(checkout, member) for member in ran.json["members"]]
        # Each SKILL.md is in a member, or is a copy of one that is.
        folders = [checkout / m["path"] for m in ran.json["members"] if m["kind"] == "skill"]
        found = {file.read_bytes() for folder in folders for file in folder.rglob("SKILL.md")}
        assert [
            f for f in checkout.rglob("SKILL.md") if f.is_file() and f.read_bytes() not in found
        ] == []
    published = [(checkout, member) for checkout, member in members if member["action"] == "added"]
    assert all(member["findings"] for _, member in members if member["action"] != "added")
    assert len(published) >= 0.98 * len(members)
    assert cli("build", "--bump", "--json").json["artifacts"] == len(published)

    for checkout, member in published:
        (file,) = Path("registry/cartridges/org.example", member["id"]).glob("*/cartridge.acx")
        cli("install", file, "--dir", "project/installed")
        (folder,) = Path("project/installed").glob("[!.]*")
        installed, source = made.snapshot(folder), checkout / member["path"]
        original = files_of(source)
        if member["kind"] == "plugin" and (
            GENERATED_MANIFEST not in original or member["path"] == "."
        ):
            # A marketplace's entry defines such a plugin: it gives the manifest, and picks skills.
            installed.pop(GENERATED_MANIFEST, None)
            original = {path: original[path] for path in installed}
        assert installed == original, member
        assert Cartridge(file.read_bytes()).provenance.origin.path == member["path"]
        shutil.rmtree("project")
        Path("cartex.lock").unlink(missing_ok=True)

    shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    reports = cli("upstream", "sync", "--json", status=None).lines
    assert {m["action"] for report in reports for m in report["members"]} <= {
        "unchanged",
        "refused",
    }
    assert {line["action"] for line in cli("add", "--bump", "--json").lines} == {"unchanged"}
    print(f"Published {len(published)} of {len(members)}.")


def files_of(folder):
    """Every file's bytes and executable bit, through links, and without git's own folder."""
    files = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if name != ".git"]
        for file in (Path(parent, name) for name in names):
            executable = bool(file.stat().st_mode & 0o100)
            files[file.relative_to(folder).as_posix()] = file.read_bytes(), executable
    return files
