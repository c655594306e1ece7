"""A plugin is installed whole, and is then locked, audited, updated and removed like a skill."""

import json
import shutil

import pytest

from support import made, plugins


@pytest.fixture
def source(tmp_path):
    return plugins.folder(tmp_path / "source")


def test_a_plugin_from_a_file_lands_byte_for_byte_in_a_folder_of_its_name(cli, source, project):
    made.write(project, {"plugin.acx": made.packed(source)})
    report = cli("install", "plugin.acx", "--dir", "plugins", "--json").json
    assert made.snapshot(project / "plugins/Ship.it") == made.snapshot(source)
    assert sorted(path.name for path in (project / "plugins").iterdir()) == [".cartex", "Ship.it"]
    assert report["plugin"] == "Ship.it"
    assert [fact["kind"] for fact in report["facts"][:2]] == ["hook", "hook"]
    assert cli("audit", "--dir", "plugins", "--json").json["skills"] == ["Ship.it"]


def test_a_plugin_is_locked_restored_audited_updated_and_removed(
    cli, team, source, project, new_device
):
    team.add(made.packed(source, version="1.0.0"))
    cli("install", "org.example/ship-it", "--from", team.build(), "--host", "claude")
    target = project / ".claude/skills/Ship.it"
    shutil.rmtree(project / ".claude")
    new_device()
    cli("install")
    assert made.snapshot(target) == made.snapshot(source)

    (target / "hooks/hooks.json").write_text("{}")
    assert "hooks.json: It changed" in cli("audit", status=1).out
    (target / "hooks/hooks.json").unlink()

    servers = {"mcpServers": {"mail": {"command": "./mail"}}}
    made.write(source, {".mcp.json": servers, "agents/a.md": "See https://a.example.org/\n"})
    team.add(made.packed(source, version="1.1.0"))
    team.build()
    diff = cli("update", "--json").json["diff"]
    assert diff["new_facts"][0]["kind"] == "hook"
    assert diff["changes"][0]["path"].endswith(".mcp.json")
    assert json.loads((target / ".mcp.json").read_text()) == servers
    assert made.snapshot(target) == made.snapshot(source)
    cli("audit")

    cli("uninstall", "ship-it")
    assert not target.exists()


@pytest.mark.parametrize(("host", "is_warned"), [("claude", False), ("gemini", True)])
def test_a_host_that_loads_no_plugin_from_its_skills_folder_is_warned_about(
    cli, source, project, host, is_warned
):
    made.write(project, {"plugin.acx": made.packed(source)})
    assert ("plugin-not-loadable" in cli("install", "plugin.acx", "--host", host).err) == is_warned
