"""Test that a build which uses its cache writes the same bytes as a build without one."""

import itertools
import json
import os
import shutil
import sys
from datetime import timedelta

import pytest

import cartex
from cartex.builder import build, releases
from cartex.builder.cache import previous_output
from cartex.builder.indexes import search_index
from cartex.registry.survey import survey_registry
from cartex.system import atomic_swap, clock, parallel
from cartex.system.folders import cache_folder
from support import made
from support.outside import ROOT
from support.processes import MISHAPS, finish, start

REVIEW = "cartridges/org.example/review/1.0.0/cartridge.acx"


@pytest.fixture(autouse=True)
def fixed_time(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")


@pytest.fixture(params=["linked", "spare"])
def both_replacement_methods(request, monkeypatch):
    """Run the test once as for a small output, and once with a large output's spare folder."""
    if request.param == "spare":
        monkeypatch.setattr(previous_output, "MAX_LINKED_FILES", 0)


def tree(folder):
    """Return the content of every file, and the list of all paths, which includes empty folders."""
    return made.snapshot(folder), sorted(p.relative_to(folder) for p in folder.rglob("*"))


def rebuild_and_compare(team):
    """Build, check the result against an uncached build, and return how many releases were read."""
    opened = team.run("build", "--out", team.out, "--json").json["opened"]
    team.run("build", "--out", uncached := team.folder / "cold")
    assert tree(team.out) == tree(uncached)
    shutil.rmtree(uncached)
    return opened


def test_each_kind_of_change_reaches_every_page_and_index(team, monkeypatch):
    monkeypatch.setattr(previous_output, "MAX_LINKED_FILES", 0)
    config = team.registry / "cartex.toml"
    config.write_text(config.read_text().replace("site = false", ""))
    team.release()
    team.release(name="other")
    workflow = team.add(made.signed(made.workflow()))
    assert rebuild_and_compare(team) == 3
    assert rebuild_and_compare(team) == 0
    reason = ("--reason", "It is no good any more.")
    for change in (
        lambda: team.release("1.1.0", key=made.OTHER_KEY),
        lambda: team.add(made.signed(made.graph(cartex.verify(workflow).digest))),
        lambda: team.run("status", "--withdraw", "org.example/review@1.1.0", *reason),
        lambda: team.run("trust", "add", "--publisher", "org.example", team.folder / "key.pub"),
        lambda: team.run("status", "--takedown", "org.example/other@1.0.0", *reason),
        lambda: config.write_text(config.read_text() + '\nname = "Renamed"'),
    ):
        change()
        rebuild_and_compare(team)


def test_a_large_index_keeps_its_stable_files(team, cli, monkeypatch, both_replacement_methods):
    monkeypatch.setattr(search_index, "BATCH_SIZE", 4)
    monkeypatch.setattr(search_index, "MIN_BATCHES", 1)
    for number in range(9):
        team.release(name=f"skill-{number}", body=f"Early word{number}.")
    assert rebuild_and_compare(team) == 9
    source = made.skill(team.folder / "later", "skill-1", body="Later word1.")
    team.add(made.packed(source, when=made.WHEN + timedelta(days=1), version="2.0.0"))
    team.run("status", "--withdraw", "org.example/skill-2@1.0.0", "--reason", "It is no good.")
    assert rebuild_and_compare(team) == 3

    def found(query):
        hits = cli("search", query, "--in", team.out, "--json", status=None).out.splitlines()
        return sorted((hit["id"], hit["version"]) for hit in map(json.loads, hits))

    assert found("word1 ") == [("skill-1", "2.0.0")]
    assert len(found("early ")) == 7
    assert found("status:withdrawn") == [("skill-2", "1.0.0")]


def test_a_file_changed_under_its_old_size_and_time_is_noticed(team, monkeypatch):
    monkeypatch.setattr(releases, "_TIMESTAMP_RESOLUTION_NS", 0)
    data = team.release()
    team.build()
    before = (path := team.registry / REVIEW).stat()
    path.write_bytes(data.replace(b"org.example", b"org.exampla"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "content-changed" in team.run("build", "--out", team.out, status=1).err


def test_a_revoked_key_stops_a_cached_release(team):
    team.release(key=made.OTHER_KEY)
    team.run("trust", "add", "--publisher", "org.example", team.folder / "other.pub")
    team.build()
    revoked = {"status": "revoked", "revocationReason": "key-compromise"}
    made.write(
        team.registry, {"trust-registry.json": made.trust_registry(made.OTHER_KEY, **revoked)}
    )
    assert "key-compromised" in team.run("build", "--out", team.out, status=1).err


def test_the_date_is_looked_at_again(team, monkeypatch):
    team.release()
    made.write(team.registry, {"trust-registry.json": made.trust_registry()})

    def label_at(now):
        monkeypatch.setattr(clock, "now", lambda: now)
        (shard,) = [p for p in team.build().glob("data/catalog/*") if b"releases" in p.read_bytes()]
        return json.loads(shard.read_bytes())["releases"][0]["trust"]

    assert label_at(made.WHEN) == "trusted"
    assert label_at(made.WHEN + timedelta(days=365 * 200)) == "portable"


def test_a_damaged_output_is_repaired(team, both_replacement_methods):
    team.release()
    team.release(name="other")
    team.build()
    copy = team.out / "data/artifacts" / REVIEW
    before = copy.stat()
    copy.write_bytes(bytes(before.st_size))
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    shutil.rmtree(team.out / "data/catalog")
    assert rebuild_and_compare(team) == 1


def test_an_older_file_moved_into_the_output_is_noticed(team, both_replacement_methods):
    team.release()
    stale = shutil.copytree(team.build(), team.folder / "stale")
    (copy := stale / "data/artifacts" / REVIEW).write_bytes(bytes(copy.stat().st_size))
    team.build()
    shutil.rmtree(team.out / "data/artifacts")
    (stale / "data/artifacts").rename(team.out / "data/artifacts")
    assert rebuild_and_compare(team) == 1


def test_a_file_that_arrives_during_a_build_is_kept(team, monkeypatch, both_replacement_methods):
    team.release()
    team.build().chmod(0o750)
    assert team.build().stat().st_mode & 0o777 == 0o750

    def survey_and_add_a_file(*arguments):
        (team.out / "CNAME").write_text("Mine.")
        return survey_registry(*arguments)

    monkeypatch.setattr(build, "survey_registry", survey_and_add_a_file)
    team.run("build", "--out", team.out, status=None)
    assert (team.out / "CNAME").read_text() == "Mine."


def test_a_reused_file_is_read_again_only_if_it_was_touched(team, monkeypatch):
    team.release()
    team.build()
    copy, read_entry, read = team.out / "data/artifacts" / REVIEW, previous_output._read_entry, []
    before, build_tree = copy.read_bytes(), build.build_tree

    def damage_and_build_tree(files):
        copy.write_bytes(bytes(len(before)))
        return build_tree(files)

    with monkeypatch.context() as patch:
        patch.setattr(build, "build_tree", damage_and_build_tree)
        team.build()
    monkeypatch.setattr(
        previous_output, "_read_entry", lambda out, path: read.append(path) or read_entry(out, path)
    )
    team.build()
    assert read == [f"data/artifacts/{REVIEW}"]
    assert copy.read_bytes() == before


def test_the_spare_holds_only_links_to_current_files(team, monkeypatch):
    monkeypatch.setattr(previous_output, "MAX_LINKED_FILES", 0)
    team.release()
    team.release(name="other")
    team.build()
    team.build()
    spare = team.folder / ".exchange.cartex-spare/files"
    (spare / "data/artifacts" / REVIEW).unlink()
    made.write(spare, {f"data/artifacts/{REVIEW}": "Forged.", "planted/file": "Planted."})
    (spare / "exchange.json").mkdir()
    team.run("status", "--takedown", "org.example/other@1.0.0", "--reason", "It is no good.")
    rebuild_and_compare(team)
    kept = made.snapshot(spare)
    assert f"data/artifacts/{REVIEW}" in kept
    assert all((spare / path).samefile(team.out / path) for path in kept)

    shutil.rmtree(team.out)
    assert rebuild_and_compare(team) == 1
    assert not spare.parent.exists()


def test_a_large_output_is_built_without_hard_links_too(team, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(previous_output, "MAX_LINKED_FILES", 0)
    team.release()
    team.build()
    monkeypatch.setattr(os, "link", refuse)
    assert rebuild_and_compare(team) == 0
    assert not list(team.folder.glob(".exchange*"))


@pytest.mark.parametrize("name", ["new", "old", "spare", "spare/files", "spare/files/data"])
def test_leftovers_that_came_with_a_checkout_touch_no_other_file(team, monkeypatch, name):
    monkeypatch.setattr(previous_output, "MAX_LINKED_FILES", 0)
    team.release()
    team.build()
    plan = {"schemaVersion": "cartex.renames/1", "put": [], "remove": ["../mine/files/notes"]}
    mine = made.write(team.folder / "mine", {"files/notes": "Mine.", "plan.json": plan})
    before = tree(mine)
    (link := team.folder / f".exchange.cartex-{name}").parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(mine)
    rebuild_and_compare(team)
    assert tree(mine) == before


def test_a_source_whose_key_was_revoked_does_not_hold_the_revocation_up(team):
    data = team.release(key=made.OTHER_KEY)
    made.write(team.registry, {"sources/review.acx": data})
    team.run("trust", "add", "--publisher", "org.example", team.folder / "other.pub")
    team.run("trust", "revoke", team.folder / "other.pub", "--reason", "key-compromise")
    assert "key-compromised" in team.run("build", "--out", team.out).err


@pytest.mark.parametrize("folder", ["sources", "cartridges"])
def test_an_output_that_would_be_read_as_input_is_refused(team, folder):
    assert f"{folder}/" in team.run("build", "--out", team.registry / folder / "site", status=2).err


def test_a_cache_that_was_touched_or_another_key_sealed_is_not_read(team):
    team.release()
    team.build()
    assert team.run("build", "--out", team.out, "--key", team.folder / "other.pem", "--json").json[
        "opened"
    ]
    team.build()
    (cache,) = cache_folder().glob("builds/*/cache")
    cache.write_bytes(cache.read_bytes().replace(b"org.example", b"org.exampla"))
    assert rebuild_and_compare(team) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_give_the_same_bytes(cli, tmp_path, monkeypatch, method):
    registry = shutil.copytree(ROOT / "registry", tmp_path / "registry")
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    cli("build", "--registry", registry, "--out", "alone")
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    monkeypatch.setattr(parallel, "start_method", lambda: method)
    monkeypatch.setattr(parallel, "MIN_COST_PER_WORKER", {method: 1})
    cli("build", "--registry", registry, "--out", "together")
    assert tree(tmp_path / "alone") == tree(tmp_path / "together")

    (tmp_path / "together/index.html").write_text("Damaged.")
    assert cli("build", "--registry", registry, "--out", "together", "--json").json["opened"] == 0
    assert tree(tmp_path / "alone") == tree(tmp_path / "together")
    (tmp_path / "together/CNAME").write_text("Mine.")
    assert "CNAME" in cli("build", "--registry", registry, "--out", "together", status=1).err


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_build_that_stops_anywhere_loses_nothing(team, cli, both_replacement_methods, mishap):
    team.release()
    team.build()
    arguments = ("build", "--registry", team.registry, "--out", team.out)
    for step in itertools.count(0, 5):
        shutil.rmtree(team.registry / "cartridges/org.example/changing", ignore_errors=True)
        team.release(name="changing", body=f"Step {step}.")
        status = finish(start(*arguments, prepare=MISHAPS[mishap](step)))
        assert status in (0, 2, -9)
        cli("verify", team.out)
        cli("verify", team.build())
        assert {path.name for path in team.folder.glob(".exchange*")} <= {".exchange.cartex-spare"}
        if status == 0:
            break
    assert step


def test_a_reader_finds_a_whole_exchange_at_every_moment(team, both_replacement_methods):
    team.release()
    team.build()
    team.release("1.1.0")
    old, seen = made.snapshot(team.out), team.folder / "seen"
    seen.mkdir()

    def look(event, arguments):
        if event in ("os.rename", "os.remove", "os.rmdir", "os.link", "os.mkdir"):
            (seen / str(hash(frozenset(made.snapshot(team.out).items())))).touch()

    arguments = ("build", "--registry", team.registry, "--out", team.out)
    assert finish(start(*arguments, prepare=lambda: sys.addaudithook(look))) == 0
    states = {str(hash(frozenset(files.items()))) for files in (old, made.snapshot(team.out))}
    assert {path.name for path in seen.iterdir()} == states
    assert len(states) == 2


def test_without_an_atomic_swap_a_killed_build_is_undone(
    team, cli, monkeypatch, both_replacement_methods
):
    def die_between_the_renames(event, arguments):
        if event == "os.rename" and arguments[1] == str(team.out):
            os._exit(9)

    monkeypatch.setattr(atomic_swap, "swap_atomically", lambda *_: False)
    team.release()
    team.build()
    arguments = ("build", "--registry", team.registry, "--out", team.out)
    assert finish(start(*arguments, prepare=lambda: sys.addaudithook(die_between_the_renames))) == 9
    assert not team.out.exists()
    assert rebuild_and_compare(team) == 0


def test_two_builds_at_once_take_turns(team, cli):
    made.skill(team.registry / "sources")
    arguments = ("build", "--registry", team.registry, "--out", team.out)
    assert [finish(process) for process in [start(*arguments) for _ in range(3)]] == [0, 0, 0]
    cli("verify", team.out)
