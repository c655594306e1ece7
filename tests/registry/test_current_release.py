"""Test that the newest release is the source, through reverts, takedowns and revoked keys."""

import json
import shutil

import pytest

from support import made

REASON = ("--reason", "It held an internal address.")
RESIGN = ("add", "--resign", "--key", "other.pem", "--json")


def edit(team, body, name="review"):
    return made.skill(team.registry / "sources", name, body=body)


def outcomes(ran):
    return [(line["action"], line.get("version")) for line in ran.lines]


def bump(team, *more):
    return outcomes(team.run("add", "--bump", "--json", *more))


def revoke(team, reason):
    team.run("trust", "revoke", "key.pub", "--publisher", "org.example", "--reason", reason)
    team.run("trust", "add", "other.pub", "--publisher", "org.example")


def test_each_revert_is_published_once(team):
    for patch, body in enumerate("ABAB"):
        edit(team, body)
        assert bump(team) == [("added", f"1.0.{patch}")]
        assert bump(team) == [("unchanged", f"1.0.{patch}")]
    edit(team, "A")
    assert "source-not-current" in team.run("build").err


def test_withdrawn_content_is_not_released_again_by_a_bump(team):
    edit(team, "A")
    bump(team)
    team.run("status", "org.example/review@1.0.0", "--withdraw", *REASON)
    assert "source-not-current" in team.run("add", "--bump").err
    assert bump(team) == [("unchanged", "1.0.0")]


def test_two_sources_of_one_artifact_do_not_take_turns(team):
    sources = [made.skill(team.folder / body, body=body) for body in "AB"]
    for _ in range(2):
        ran = team.run("add", "--bump", "--json", *sources, status=1)
        assert outcomes(ran)[1] == ("refused", None)


def test_taken_down_content_needs_the_flag_under_any_name(team):
    source = edit(team, "The address.")
    bump(team)
    team.run("status", "org.example/review@1.0.0", "--takedown", *REASON)
    made.write(source, {"more.md": "An addition."})
    renamed = edit(team, "The address.", "renamed")
    assert bump(team) == [("skipped", None)] * 2
    assert not list(team.build("--bump").rglob("*.acx"))
    assert "coordinate-taken-down" in team.run("add", renamed, status=1).err
    edit(team, "Corrected.")
    assert bump(team) == [("skipped", None), ("added", "1.0.1")]
    assert bump(team, renamed, "--republish-taken-down") == [("added", "1.0.0")]


def test_a_takedown_with_no_record_of_its_content_stops_a_bump(team):
    edit(team, "The address.")
    bump(team)
    team.run("status", "org.example/review@1.0.0", "--takedown", *REASON)
    (team.registry / "cartex-takedowns.json").unlink()  # The first release of Cartex wrote none.
    assert bump(team) == [("skipped", None)]


def test_resign_releases_the_source_and_not_the_thiefs_work(team, cli):
    edit(team, "Honest.")
    bump(team)
    team.release("9.0.0", body="By the thief.")
    team.release(name="planted", body="By the thief.")
    revoke(team, "key-compromise")
    assert bump(team, "--key", "other.pem") == [("unchanged", "1.0.0")]
    ran = team.run(*RESIGN)
    assert [line["version"] for line in ran.lines if line["action"] == "added"] == ["1.0.1"]
    assert "resign-needs-review" in ran.out
    assert '"added"' not in team.run(*RESIGN).out
    exchange = team.build("--key", "third.pem")
    cli("install", "org.example/review@^1", "--from", exchange, "--dir", "skills")
    assert "Honest." in (team.folder / "skills/review/SKILL.md").read_text()
    cli("install", "org.example/planted", "--from", exchange, "--dir", "skills", status=1)


@pytest.mark.parametrize("reason", ["retired", "key-compromise"])
def test_resign_signs_a_stored_release_again(team, cli, reason):
    team.release()
    revoke(team, reason)
    releases = team.registry / "cartridges/org.example/review"
    named = []
    if reason == "key-compromise":
        assert outcomes(team.run(*RESIGN, status=1)) == [("skipped", None)]
        named = [releases / "1.0.0/cartridge.acx"]
    assert outcomes(team.run(*RESIGN, *named)) == [("added", "1.0.1")]
    cli("verify", releases / "1.0.1/cartridge.acx", "--signer", "other.pub")
    assert '"added"' not in team.run(*RESIGN, *named).out


def test_a_source_that_a_revoked_key_signed_stops_the_build_unless_it_is_withdrawn(team):
    made.write(team.registry, {"sources/old.acx": team.release()})
    revoke(team, "key-compromise")
    team.build("--key", "other.pem")
    made.write(team.registry, {"sources/new.acx": made.packed(made.skill(team.folder, "fresh"))})
    assert "key-compromised" in team.run("build", "--key", "other.pem", status=1).err


def test_a_graph_is_added_only_with_its_workflow(team):
    made.write(team.folder, {"graph.json": made.signed(made.graph())})
    assert "pin-missing" in team.run("add", "graph.json", status=1).err
    team.build()


def test_a_build_never_lowers_its_sequence_without_a_warning(team, monkeypatch):
    def build(*more):
        result = team.run("build", "--out", team.out, "--json", *more).json
        return result["sequence"], [finding["code"] for finding in result["findings"]]

    assert build()[0] < build()[0]
    ahead = 2**40
    assert build("--sequence", ahead) == (ahead, [])
    shutil.rmtree(team.out)  # The machine remembers the number.
    assert build() == (ahead + 1, ["sequence-ahead"])
    monkeypatch.setenv(
        "XDG_STATE_HOME", str(team.folder / "another-machine")
    )  # So does the output.
    assert build() == (ahead + 2, ["sequence-ahead"])
    assert build("--sequence", 7) == (7, ["exchange-rollback"])
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    assert build() == (1000, ["exchange-rollback"])
    assert json.loads((team.out / "exchange.json").read_text())["sequence"] == 1000


def test_a_mistyped_registry_is_refused_or_announced(team, cli):
    source = made.skill(team.folder)
    for command in (["build"], ["add"], ["trust", "add", "key.pub", "--publisher", "org.example"]):
        for mistyped in ("registy", source):
            assert "no registry" in cli(*command, "--registry", mistyped, status=2).err
    add = ("add", source, "--publisher", "org.example", "--registry", "registy")
    assert "registry-new" in cli(*add).err
    assert "registry-new" not in cli(*add).err
