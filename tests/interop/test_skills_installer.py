"""The stock `skills` package installs from an Exchange."""

import json
import os

from support import made
from support.outside import ROOT, recent_node, run
from support.web import Reply, scripted, served

INDEX = ".well-known/agent-skills/index.json"


def add_skills(url, project):
    quiet = {
        "DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "HOME": str(project.parent),
        "PATH": os.environ["PATH"],
    }
    installer = ROOT / "wasm/node_modules/skills/bin/cli.mjs"
    options = ("--yes", "--skill", "*", "--agent", "codex")
    run(recent_node(), installer, "add", url, *options, cwd=project, env=quiet)


def test_a_releases_address_downloads_only_that_release(team, tmp_path):
    team.release("0.9.0-rc.1", body="Older.")
    team.release()
    team.release(name="other")
    files = made.snapshot(team.build())

    def answer(request):
        path = team.out / request.path.removeprefix("/exchange/")
        return Reply(body=path.read_bytes()) if path.is_file() else Reply(404)

    (project := tmp_path / "project").mkdir()
    with scripted(answer) as server:
        add_skills(
            f"{server.url}exchange/artifacts/cartridge/org.example/review/0.9.0-rc.1/", project
        )
    assert made.snapshot(project / ".agents/skills") == made.snapshot(
        tmp_path / "work/org.example/0.9.0-rc.1"
    )
    assert sum(str(path).endswith(".zip") for path in files) == 3
    assert sum(request.path.endswith(".zip") for request in server.seen) == 1


def test_it_installs_every_skill_that_stands(team, tmp_path):
    files = {"scripts/__init__.py": "", "references/день.md": "Text."}
    team.release("0.9.0", body="Older.")
    team.release(files=files)
    team.release(publisher="com.stranger", body="A stranger's.")
    team.release(name="gone")
    team.run("status", "org.example/gone@1.0.0", "--withdraw", "--reason", "It deletes files.")
    wide = made.write(tmp_path / "wide", {"SKILL.md": made.skill_text("wide").encode("utf-16")})
    team.add(made.packed(wide))
    (project := tmp_path / "project").mkdir()
    with served(team.build()) as url:
        add_skills(url, project)
    skills = project / ".agents/skills"
    review, stranger, last = sorted(path.name for path in skills.iterdir())
    assert (review, stranger[:-6], last) == ("review", "review-com-stranger-", "wide")
    assert made.snapshot(skills / review) == made.snapshot(
        tmp_path / "work/org.example/1.0.0/review"
    )


def test_a_name_that_strangers_contest_goes_to_neither(team):
    for publisher in ("com.first", "com.second"):
        team.release(publisher=publisher)
    names = [
        entry["name"][:-7] for entry in json.loads((team.build() / INDEX).read_text())["skills"]
    ]
    assert names == ["review-com-first", "review-com-second"]
    with (team.registry / "cartex.toml").open("a") as config:
        config.write("skills_index = false")
    assert not (team.build() / ".well-known").exists()
