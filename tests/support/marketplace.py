"""A registry with a plugin and some skills, for the tests of the Exchange as a marketplace."""

import json

from support import made
from support.https_site import URL
from support.team import Team

NAME = "exchange-test-skills"
HOOKS = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./stop.sh"}]}]}}


def release_plugin(team, version, name="ship.it", publisher=made.PUBLISHER):
    """Add a release of a plugin, and return the folder that it was packed from."""
    manifest = {"name": name, "version": version, "description": "Ships.", "author": {"name": "A"}}
    files = {
        ".claude-plugin/plugin.json": manifest,
        "hooks/hooks.json": json.dumps(HOOKS),
        "stop.sh": "#!/bin/sh\n",
        "skills/deploy/SKILL.md": made.skill_text("deploy"),
        "skills/deploy/notes/день 1.txt": "Line.\r\n",
        "skills/deploy/__init__.py": "",
    }
    folder = made.write(team.folder / "plugins" / publisher / version / name, files)
    (folder / "stop.sh").chmod(0o755)
    team.add(made.packed(folder, publisher=publisher, version=version))
    return folder


def team_with_url(cli, folder, url=URL):
    return Team(cli, folder, f'url = "{url}"\n')


def withdraw(team, release):
    team.run("status", release, "--withdraw", "--reason", "It deletes files.")
