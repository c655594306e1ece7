"""Test that a folder under sources/ is packed again only if that could give another result."""

import json
import re
import shutil

import pytest

from cartex.core.base.findings import Unreachable
from cartex.registry.adding import adder, batch, sources
from cartex.system import parallel
from cartex.system.folders import cache_folder
from support import made

MARKETPLACE = ".claude-plugin/marketplace.json"
WITH_RECORDS = '[[memory]]\ntitle = "Read twice"\nsummary = "It finds more."\n'


@pytest.fixture
def packed(monkeypatch):
    """The names of the sources that were packed since the list was last cleared."""
    names, pack_source = [], batch.pack_source
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    monkeypatch.setattr(
        batch, "pack_source", lambda s, *rest: names.append(s.name) or pack_source(s, *rest)
    )
    return names


@pytest.fixture
def review(team, packed):
    made.skill(team.registry / "sources", "other")
    folder = made.skill(team.registry / "sources", "review", {"run.sh": "echo one"})
    assert added(team) == {"other": "added 1.0.0", "review": "added 1.0.0"}
    packed.clear()
    return folder


def forget_sources():
    shutil.rmtree(cache_folder() / "sources")


def added(team, *options, status=0):
    lines = team.run("add", "--json", *options, status=status).lines
    return {
        line["path"].rpartition("/")[2]: f"{line['action']} {line.get('version', '')}".strip()
        for line in lines
    }


def test_a_second_run_packs_nothing_and_reports_what_packing_would(
    team, review, packed, monkeypatch
):
    made.write(review, {"cartridge.toml": WITH_RECORDS})
    added(team, "--bump")
    packed.clear()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    forget_sources()
    compared = team.run("add", "--json").lines
    assert team.run("add", "--json").lines == compared  # This run fills the cache.
    monkeypatch.setattr(batch, "find_unchanged", lambda *_: None)
    assert team.run("add", "--json").lines == compared
    assert packed == []
    forget_sources()
    assert team.run("add", "--json").lines == compared
    assert packed == ["other", "review"]


def test_the_releases_content_is_compared_and_not_its_recorded_hashes(team, review):
    file = team.registry / "cartridges/org.example/review/1.0.0/cartridge.acx"
    file.write_bytes(file.read_bytes().replace(b"echo one", b"echo two"))
    assert added(team, status=1)["review"] == "refused"
    (review / "run.sh").write_text("echo two")
    assert "content-changed" in team.run("build", "--out", team.out, status=1).err


def test_a_waiver_counts_only_while_the_source_gives_it(team, review, packed):
    (review / "run.sh").write_text(f"token = {'gh' + 'p_'}{'a1B2c3D4e5F6' * 3}")
    (waiver,) = re.findall(r"waive (\w+):", team.run("add", "--bump", status=1).err)
    for reason, version in (("It is made up.", "1.0.1"), ("It has expired.", "1.0.2")):
        made.write(review, {"cartridge.toml": f'[[waivers]]\nid = "{waiver}"\nreason = "{reason}"'})
        assert added(team, "--bump")["review"] == f"added {version}"
        packed.clear()
        forget_sources()
        assert (added(team)["review"], packed) == (f"unchanged {version}", [])
    (review / "cartridge.toml").unlink()
    assert "secret-found" in team.run("add", "--bump", status=1).err


def test_a_marketplaces_plugins_are_not_packed_again(team, packed):
    entry = {"name": "kit", "source": "./", "strict": False, "skills": ["./skills/one"]}
    folder = made.write(team.registry / "sources/all", {MARKETPLACE: {"plugins": [entry]}})
    made.skill(folder / "skills", "one")
    assert (added(team), packed) == ({"kit": "added 1.0.0"}, ["kit"])
    assert (added(team), packed) == ({"kit": "unchanged 1.0.0"}, ["kit"])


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


def test_settings_that_are_linked_from_outside_are_read_each_time(team, packed):
    folder = made.write(team.registry / "sources/review", {})
    made.skill(folder / "skills", "review")
    (settings := team.folder / "shared.toml").write_text('version = "1.0.0"')
    (folder / "cartridge.toml").symlink_to(settings)
    assert added(team) == {"review": "added 1.0.0"}
    settings.write_text('version = "2.0.0"')
    assert added(team) == {"review": "added 2.0.0"}


def test_a_folder_edited_between_two_packings_is_refused(team, review, monkeypatch):
    def edit_first(*arguments):
        (review / "run.sh").write_text("echo three")
        return sources.pack_source(*arguments)

    (review / "run.sh").write_text("echo two")
    with monkeypatch.context() as patch:
        patch.setattr(adder, "pack_source", edit_first)
        assert "file-changed" in team.run("add", "--bump", status=1).err
    (review / "run.sh").write_text("echo two")
    assert added(team, "--bump")["review"] == "added 1.0.1"


def test_a_broken_file_of_the_registrys_is_named_once(team, review):
    made.write(team.registry, {"levels/broken.json": "{"})
    result = team.run("add", status=1)
    assert (result.out + result.err).count("json-invalid") == 1


def test_the_sources_before_an_unreadable_one_are_filed(team, monkeypatch):
    def pack_source(source, *rest):
        if source.name == "b":
            raise Unreachable("Can't read b.")
        return sources.pack_source(source, *rest)

    monkeypatch.setattr(parallel, "cores", lambda: 1)
    monkeypatch.setattr(batch, "pack_source", pack_source)
    for name in "abc":
        made.skill(team.registry / "sources", name)
    assert "Can't read b." in team.run("add", status=2).err
    assert [path.name for path in team.registry.glob("cartridges/*/*")] == ["a"]


def test_a_large_folder_is_packed_at_its_turn_and_only_once(team, packed):
    made.skill(team.registry / "sources", "large", {"words.txt": "word " * 300_000})
    made.skill(team.registry / "sources", "small")
    assert list(added(team)) == ["large", "small"]
    added(team)
    assert packed == ["small", "large"]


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


def test_a_cache_sealed_with_another_key_is_passed_over(team, review, packed, monkeypatch):
    monkeypatch.setattr(batch, "find_unchanged", lambda *_: None)
    added(team, "--key", team.folder / "other.pem")
    assert packed == ["other", "review"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_what_one_process_gives(team, monkeypatch, method):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    folder = team.registry / "sources"
    for name in ("a", "c", "d"):
        made.skill(folder, name)
    made.write(folder, {"b.json": json.dumps(made.workflow()), "d/cartridge.toml": "tags = 1"})
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    alone = team.run("add", "--json", status=1).lines, made.snapshot(team.registry)
    for folder in ("cartridges", "cals"):
        shutil.rmtree(team.registry / folder)
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "start_method", lambda: method)
    monkeypatch.setitem(parallel.MIN_COST_PER_WORKER, method, 1)
    assert (team.run("add", "--json", status=1).lines, made.snapshot(team.registry)) == alone
