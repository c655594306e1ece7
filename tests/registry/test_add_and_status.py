"""Test `cartex init`, `add` and `status` on registries in a temporary folder."""

import itertools
import json
from pathlib import Path

import pytest

from support import made
from support.processes import MISHAPS, finish, start

REGISTRY = Path("registry")
REVIEW = "org.example/review@1.0.0"
REASON = ("--reason", "It sends files to a stranger.")


@pytest.fixture
def source(cli, tmp_path):
    cli(
        "init",
        "--publisher",
        "org.example",
        "--name",
        'The "Team"',
        "--url",
        "https://example.org/x/",
    )
    settings = 'capabilities = [{task_type = "review", domain = "backend"}]\nmemory = [{title = "a", summary = "b"}]'
    source = made.skill(REGISTRY / "sources", files={"cartridge.toml": settings})
    assert cli("add", source, "--json").json["action"] == "added"
    return source


def test_unchanged_content_is_left_alone_whatever_the_date_or_key(
    cli, source, monkeypatch, tmp_path
):
    before = made.snapshot(REGISTRY)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    monkeypatch.setenv("CARTEX_KEY", made.OTHER_KEY.pem.decode())
    made.write(tmp_path, {"c.acx": made.packed(source)})
    assert [line["action"] for line in cli("add", source, "c.acx", "--json").lines] == [
        "unchanged"
    ] * 2
    cli("build")
    assert made.snapshot(REGISTRY) == before


def test_changed_content_needs_a_new_version(cli, source):
    (source / "SKILL.md").chmod(0o755)
    assert "coordinate-taken" in cli("add", source, status=1).err
    assert cli("add", source, "--bump", "--json").json["version"] == "1.0.1"
    assert cli("add", source, "--bump", "--json").json["action"] == "unchanged"
    cli("build")
    made.write(source, {"more.md": "x"})
    assert cli("add", source, "--bump-minor", "--json").json["version"] == "1.1.0"


def test_a_publisher_with_a_slash_verifies_but_stays_out(cli, tmp_path):
    made.write(tmp_path, {"w": made.signed(made.workflow(), publisher="org.example/team")})
    cli("verify", "w")
    assert "no slash" in cli("add", "w", status=1).err


def test_init_never_replaces_a_config(cli, source):
    cli("init", status=1)
    cli("build")
    assert json.loads(Path("dist/exchange/exchange.json").read_text())["name"] == 'The "Team"'


def test_each_status_goes_where_acx_tools_can_read_it(cli, source, tmp_path):
    memory = made.memory("m", "A fact.")
    made.write(
        REGISTRY / "sources/notes",
        {"capsule.toml": "", "c.json": made.capsule(memory), "m.json": [memory]},
    )
    made.write(tmp_path, {"w": made.workflow()})
    cli("add", "w", REGISTRY / "sources")
    cli("status", REVIEW, "--deprecate", status=2)
    cli("status", REVIEW, "--supersede", "org.example/loop@1.0.0", *REASON)
    cli("status", "capsule:org.example/notes@1.0.0", "--withdraw", *REASON)
    assert [
        [entry["status"] for entry in json.loads((REGISTRY / name).read_text())["entries"]]
        for name in ("status.json", "cartex-status.json")
    ] == [["superseded"], ["withdrawn"]]
    cli("build")
    cli("status", REVIEW, "--activate")
    assert cli("status", REVIEW, "--json").json["status"] == "active"


def test_a_takedown_removes_the_bytes_and_keeps_the_coordinate_for_good(cli, source):
    cli("build")
    cli("status", REVIEW, "--takedown", *REASON)
    assert "coordinate-taken-down" in cli("build").err
    assert not [*REGISTRY.rglob("*.acx"), *Path("dist").rglob("*.acx")]
    assert not any(b"Read it twice" in data for data, _ in made.snapshot(Path("dist")).values())
    assert "taken down" in cli("add", source, status=1).err
    cli("status", REVIEW, "--activate", status=1)
    assert "taken down" in cli("add", source, "--bump", status=1).err
    insist = ("--bump", "--republish-taken-down", "--json")
    assert cli("add", source, *insist).json["version"] == "1.0.1"


def test_the_starter_registry_shows_every_feature(starter):
    index = json.loads((starter / "data/index.json").read_text())
    assert len({entry["id"] for entry in index["cartridges"]}) == 8
    assert [
        e["version"] for e in index["cartridges"] if e["registryStatus"]["status"] == "deprecated"
    ] == ["1.0.0"]
    (parent,) = (parent for entry in index["workflows"] for parent in entry["lineage"])
    assert parent["digest"] in {entry["digest"] for entry in index["workflows"]}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_an_add_that_stops_anywhere_is_finished_by_the_next(cli, tmp_path, mishap):
    sources = [made.skill(tmp_path / "work", name) for name in ("one", "two")]
    for step in itertools.count():
        registry = ("--registry", f"registry-{step}")
        cli("init", registry[1], "--publisher", "org.example")
        status = finish(start("add", *sources, *registry, prepare=MISHAPS[mishap](step)))
        assert status in (0, 2, -9)
        cli("add", *sources, *registry)
        filed = list(Path(registry[1], "cartridges").rglob("*.acx"))
        assert len(cli("verify", *filed, "--json").lines) == 2
        if status == 0:
            break
    assert step > 1


def test_adds_at_once_each_get_a_version(cli, tmp_path):
    cli("init", "registry", "--publisher", "org.example")
    sources = [made.skill(tmp_path / f"work-{n}", body=f"Draft {n}.") for n in range(4)]
    adds = [start("add", source, "--bump") for source in sources]
    assert [finish(process) for process in adds] == [0] * 4
    assert len(list(Path("registry/cartridges").rglob("*.acx"))) == 4
