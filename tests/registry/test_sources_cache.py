"""A folder under sources/ is packed again only if that could give another result."""

import json
import shutil

import pytest

from cartex.registry import batch
from cartex.system import parallel
from cartex.system.folders import cache_folder
from support import made


@pytest.fixture
def packed(monkeypatch):
    """The names of the sources that were packed since the list was last cleared."""
    names, prepare = [], batch.prepare
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    monkeypatch.setattr(
        batch, "prepare", lambda s, *rest: names.append(s.name) or prepare(s, *rest)
    )
    return names


@pytest.fixture
def review(team, packed):
    made.skill(team.registry / "sources", "other")
    folder = made.skill(team.registry / "sources", "review", {"run.sh": "echo one"})
    assert added(team) == {"other": "added 1.0.0", "review": "added 1.0.0"}
    packed.clear()
    return folder


def added(team, *options, status=0):
    lines = team.run("add", "--json", *options, status=status).lines
    return {
        line["path"].rpartition("/")[2]: f"{line['action']} {line.get('version', '')}".strip()
        for line in lines
    }


def test_a_second_run_packs_nothing_and_reports_the_same(team, review, packed):
    remembered = team.run("add", "--json").lines
    assert packed == []
    shutil.rmtree(cache_folder() / "sources")
    assert team.run("add", "--json").lines == remembered
    assert packed == ["other", "review"]


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: (folder / "run.sh").write_text("echo two"),
        lambda folder: (folder / "run.sh").chmod(0o755),
        lambda folder: (folder / "run.sh").rename(folder / "go.sh"),
        lambda folder: (folder / "run.sh").unlink(),
        lambda folder: (folder / "cartridge.toml").write_text('tags = ["new"]'),
    ],
    ids=["content", "mode", "name", "removal", "settings"],
)
def test_only_the_folder_that_changed_is_packed(team, review, packed, change):
    change(review)
    assert added(team, status=1) == {"other": "unchanged 1.0.0", "review": "refused"}
    assert added(team, "--bump")["review"] == "added 1.0.1"
    assert added(team)["review"] == "unchanged 1.0.1"
    assert packed == ["review", "review"]


def test_a_link_that_leads_out_is_noticed(team, review):
    (review / "out").symlink_to(team.folder / "key.pub")
    assert added(team, status=1)["review"] == "refused"


def test_a_release_that_is_gone_is_filed_again(team, review):
    shutil.rmtree(team.registry / "cartridges/org.example/review")
    assert added(team)["review"] == "added 1.0.0"


def test_a_takedown_counts_even_while_its_file_is_there(team, review):
    file = team.registry / "cartridges/org.example/review/1.0.0/cartridge.acx"
    data = file.read_bytes()
    team.run("status", "--takedown", "org.example/review@1.0.0", "--reason", "It is no good.")
    made.write(file.parent, {file.name: data})
    assert added(team)["review"] == "skipped"


def test_another_publisher_or_a_revocation_counts(team, review):
    assert added(team, "--publisher", "org.other")["review"] == "added 1.0.0"
    added(team)
    key = (team.folder / "key.pub", "--publisher", made.PUBLISHER)
    team.run("trust", "revoke", *key, "--reason", "key-compromise")
    assert set(added(team, status=1).values()) == {"refused"}


def test_a_cache_sealed_with_another_key_is_passed_over(team, review, packed):
    added(team, "--key", team.folder / "other.pem")
    assert packed == ["other", "review"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_what_one_process_gives(team, monkeypatch, method):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    sources = team.registry / "sources"
    for name in ("a", "c", "d"):
        made.skill(sources, name)
    made.write(sources, {"b.json": json.dumps(made.workflow()), "d/cartridge.toml": "tags = 1"})
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    alone = team.run("add", "--json", status=1).lines, made.snapshot(team.registry)
    for folder in ("cartridges", "cals"):
        shutil.rmtree(team.registry / folder)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "start_method", lambda: method)
    monkeypatch.setitem(parallel.WORTH_A_WORKER, method, 1)
    assert (team.run("add", "--json", status=1).lines, made.snapshot(team.registry)) == alone
