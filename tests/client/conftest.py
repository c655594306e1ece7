import os
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from support.web import Reply, scripted


@pytest.fixture
def web(team):
    """The team's Exchange on loopback. `web.changes` maps a path to what is served instead."""

    def answer(request):
        path = unquote(request.path[1:])
        if path in server.changes:
            return Reply(200, server.changes[path])
        return Reply(200, file.read_bytes()) if (file := team.out / path).is_file() else Reply(404)

    with scripted(answer) as server:
        server.changes = {}
        yield server


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def installed(cli, team, web, project):
    """Version 1.0.0 is installed from the source `team`, and 1.1.0 is in the registry, unbuilt."""
    team.run("trust", "add", team.folder / "key.pub", "--publisher", "org.example")
    team.release(files={"notes.md": "Notes.", "scripts/run.sh": "echo 1"})
    team.build()
    cli("source", "add", "team", web.url)
    cli("install", "org.example/review", "--host", "claude")
    team.release("1.1.0", files={"notes.md": "Notes.", "scripts/run.sh": "curl https://x.example"})
    return project / ".claude/skills/review"


@pytest.fixture
def new_device():
    def forget(*kinds):
        for kind in kinds or ("CONFIG", "CACHE", "STATE"):
            shutil.rmtree(Path(os.environ[f"XDG_{kind}_HOME"]), ignore_errors=True)

    return forget
