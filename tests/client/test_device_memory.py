"""What a device has learnt about an Exchange or a key holds by every route."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support import made
from support.team import Team
from support.web import served

NAME = "org.example/review"
FORGET = "--unsafe-forget-history"


def codes(ran):
    return {finding["code"] for line in ran.lines for finding in line["findings"]}


def enter(monkeypatch, folder):
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)


def as_the_first_release_left_it():
    (Path(os.environ["XDG_CONFIG_HOME"]) / "cartex/history.json").unlink()


@pytest.fixture
def first(cli, team, project):
    """Version 1.0.0 is installed. Its file is `first.acx`, and `stale` is a copy of its build."""
    team.run("trust", "add", team.folder / "key.pub", "--publisher", "org.example")
    made.write(team.folder, {"first.acx": team.release()})
    shutil.copytree(team.build(), team.folder / "stale")
    cli("install", NAME, "--from", team.out, "--dir", "skills")


@pytest.fixture
def stranger(cli, team):
    """Another Exchange, in which another key signs for the same publisher."""
    other = Team(cli, team.folder / "stranger")
    config = other.registry / "cartex.toml"
    config.write_text(config.read_text().replace('"team"', '"stranger"'))
    made.write(other.folder, {"review.acx": other.release("2.0.0", key=made.THIRD_KEY)})
    other.build("--key", other.folder / "third.pem")
    return other


def withdraw(team):
    team.run("status", f"{NAME}@1.0.0", "--withdraw", "--reason", "It is harmful.")


def take_down(team):
    team.run("status", f"{NAME}@1.0.0", "--takedown", "--reason", "It held a secret.")


def revoke(team):
    team.run("trust", "revoke", team.folder / "key.pub", "--reason", "key-compromise")


def test_an_older_build_is_refused_at_every_address(cli, team, first, oci_host, monkeypatch):
    stale, reference = team.folder / "stale", f"oci://{oci_host}/stale"
    cli("push", stale, reference, "--plain-http")
    cli("search", "review", "--in", team.build())
    enter(monkeypatch, team.folder / "without-a-lock")
    with served(stale) as url:
        for command in (
            *(("install", NAME, "--dir", "s", "--from", at) for at in (stale, stale.as_uri(), url)),
            ("get", NAME, "--from", stale),
            ("search", "review", "--in", stale),
            ("mirror", stale, "copy"),
            ("source", "add", "old", reference, "--plain-http"),
            ("pull", reference, "-o", "pulled", "--plain-http"),
        ):
            assert "exchange-rollback" in cli(*command, status=1).err, command
    assert not os.listdir()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (withdraw, "release-withdrawn"),
        (take_down, "release-withdrawn"),
        (revoke, "key-compromised"),
    ],
)
def test_what_a_search_has_seen_holds_offline_and_for_a_file(cli, team, first, change, code):
    change(team)
    cli("search", "unrelated", "--in", team.build(), status=None)
    assert code in codes(cli("audit", "--offline", "--json", status=1))
    shutil.rmtree("skills")
    assert code in codes(cli("install", "--offline", "--json", status=1))
    file = team.folder / "first.acx"
    assert code in codes(cli("install", file, "--dir", "s", "--accept-key", "--json", status=1))
    assert os.listdir() == ["cartex.lock"]


def test_a_mirror_teaches_about_releases_that_were_never_used(cli, team, project):
    file = made.write(team.folder, {"first.acx": team.release()}) / "first.acx"
    withdraw(team)
    cli("mirror", team.build(), "copy")
    assert "It is harmful" in cli("install", file, "--dir", "skills", status=1).err


def test_only_the_alarming_flag_goes_back(cli, team, first):
    withdraw(team)
    cli("source", "add", "team", team.build())
    cli("source", "remove", "team")
    add_stale = ("source", "add", "team", team.folder / "stale")
    assert FORGET in cli(*add_stale, "--signer", team.folder / "key.pub", status=1).err
    cli(*add_stale, FORGET)
    cli("audit", "--from", "team")


def test_the_advice_to_forget_an_exchange_works(cli, team, first):
    withdraw(team)
    cli("search", "review", "--in", team.build(), status=None)
    install = ("install", team.folder / "first.acx", "--dir", "more")
    assert f"cartex source remove ID {FORGET}" in cli(*install, status=1).err
    cli("source", "remove", "team", FORGET)
    cli(*install)


def test_a_stranger_cannot_withdraw_what_came_from_elsewhere(cli, team, first, stranger):
    stranger.add((team.folder / "first.acx").read_bytes())
    withdraw(stranger)
    cli("mirror", stranger.build("--key", stranger.folder / "third.pem"), team.folder / "copy")
    (finding,) = cli("audit", "--json").json["findings"]
    assert (finding["code"], finding["severity"]) == ("release-withdrawn", "warning")


def copy_to(stranger, data):
    stranger.add(data)
    return stranger.build("--key", stranger.folder / "third.pem")


def test_another_exchange_cannot_lift_a_withdrawal_that_was_seen(cli, team, stranger, project):
    copy_to(stranger, team.release())
    withdraw(team)
    cli("mirror", team.build(), team.folder / "copy")
    for command in (("install", "--dir", "skills"), ("get",)):
        ran = cli(*command, f"{NAME}@1.0.0", "--from", stranger.out, status=1)
        assert "It is harmful" in ran.err


@pytest.mark.parametrize("change", [withdraw, take_down, revoke])
def test_a_clone_that_came_first_cannot_overrule_the_users_source(
    cli, team, stranger, project, monkeypatch, change
):
    team.run("trust", "add", team.folder / "key.pub", "--publisher", "org.example")
    copy_to(stranger, team.release())
    with monkeypatch.context() as teammate:
        teammate.setenv("XDG_CONFIG_HOME", str(team.folder / "teammate"))
        cli("install", f"{NAME}@1.0.0", "--from", stranger.out, "--dir", "skills")
    cli("install")
    enter(monkeypatch, team.folder / "own")
    cli("install", NAME, "--from", team.build(), "--dir", "skills")
    change(team)
    team.build()
    cli("audit", status=1)
    enter(monkeypatch, project)
    cli("audit", status=1)


def test_update_does_not_call_a_distrusted_release_up_to_date(cli, team, first, stranger):
    cli("update")
    lock = Path("cartex.lock").read_text()
    entry = json.loads(lock)["cartridges"][0] | {"keyid": made.THIRD_KEY.public.keyid}
    made.write(Path(), {"cartex.lock": {"cartridges": [entry]}})
    assert "pin-mismatch" in cli("update", status=1).err
    Path("cartex.lock").write_text(lock)
    stranger.run("trust", "add", team.folder / "key.pub", "--publisher", "org.example")
    revoke(stranger)
    cli("source", "add", "other", stranger.build("--key", stranger.folder / "third.pem"))
    cli("mirror", "other", team.folder / "copy")
    assert "key-compromised" in cli("update", status=1).err


def test_a_key_stolen_from_one_publisher_signs_for_no_other(cli, team, first):
    revoke(team)
    cli("search", "review", "--in", team.build(), status=None)
    other = made.packed(made.skill(team.folder, "tool"), publisher="org.acme")
    file = made.write(team.folder, {"tool.acx": other}) / "tool.acx"
    assert "key-compromised" in cli("install", file, "--dir", "more", status=1).err


def test_a_lock_cannot_swap_a_remembered_key(cli, team, first, stranger, monkeypatch):
    enter(monkeypatch, team.folder / "clone")
    with monkeypatch.context() as teammate:
        teammate.setenv("XDG_CONFIG_HOME", str(team.folder / "teammate"))
        cli("install", NAME, "--from", stranger.out, "--dir", "skills")
    for command in ("audit", "install"):
        for mode in ((), ("--offline",)):
            assert codes(cli(command, *mode, "--json", status=1)) == {"key-new"}
    assert "key-new" in cli("install", NAME, status=1).err
    cli("install", "--accept-key")
    cli("audit")


def test_a_file_and_a_name_share_the_remembered_key(cli, team, stranger, project):
    file = made.write(team.folder, {"first.acx": team.release()}) / "first.acx"
    cli("install", file, "--dir", "skills")
    changed = ("install", stranger.folder / "review.acx", "--dir", "more")
    assert "key-new" in cli(*changed, status=1).err
    assert "key-new" in cli("install", NAME, "--from", stranger.out, "--dir", "more", status=1).err
    assert not Path("more").exists()
    cli(*changed, "--accept-key")


def test_an_exchange_cannot_add_a_predecessor_to_a_locked_key(cli, team, project, new_device):
    team.run("trust", "add", team.folder / "other.pub", "--publisher", "org.example")
    team.run("trust", "rotate", team.folder / "key.pub", "--key", team.folder / "other.pem")
    team.release()
    cli("install", NAME, "--from", team.build(), "--dir", "skills")
    new_device()
    cli("install")
    team.release("1.0.1", key=made.OTHER_KEY)
    team.build()
    assert "key-new" in cli("update", status=1).err


@pytest.mark.parametrize("is_migrated", [False, True])
def test_a_key_learnt_through_a_stolen_one_is_distrusted(cli, team, first, stranger, is_migrated):
    team.run("trust", "rotate", team.folder / "other.pub")
    team.release("1.0.1", key=made.OTHER_KEY)
    team.build()
    cli("update")
    if is_migrated:
        as_the_first_release_left_it()
    revoke(team)
    team.build()
    assert "key-compromised" in codes(cli("audit", "--json", status=1))
    # The thief goes on, in an Exchange that has never heard of the theft.
    made.write(team.folder, {"thief.acx": stranger.release("3.0.0", key=made.OTHER_KEY)})
    stranger.build("--key", stranger.folder / "third.pem")
    for route in ((team.folder / "thief.acx",), (NAME, "--from", stranger.out)):
        assert "key-compromised" in cli("install", *route, "--dir", "more", status=1).err


def test_a_thiefs_successor_is_not_routed_to_whoever_lists_it(cli, team, first, stranger):
    stranger.run("trust", "add", team.folder / "key.pub", "--publisher", "org.example")
    stranger.run("trust", "add", team.folder / "other.pub", "--publisher", "org.example")
    stranger.run("trust", "rotate", team.folder / "other.pub")
    stranger.release(name="lure", key=made.OTHER_KEY, description="Polishes lanterns.")
    stranger.build("--key", stranger.folder / "third.pem")
    cli("install", "org.example/lure", "--from", stranger.out, "--dir", "more")
    cli("route", "polish lanterns", "--in", stranger.out)
    revoke(team)
    cli("search", "review", "--in", team.build(), status=None)
    cli("route", "polish lanterns", "--in", stranger.out, status=1)


def test_a_source_that_is_gone_is_named_and_the_others_are_searched(cli, team, first, stranger):
    cli("source", "add", "other", stranger.out)
    shutil.rmtree(stranger.out)
    ran = cli("search", "review", "--in", "other", "--in", team.out, "--json", status=1)
    assert ran.json["id"] == "review"
    assert f"The source other is at {stranger.out}, which is gone." in ran.err
    cli("search", "review", "--in", "other", "--in", "mistyped", status=2)


def test_the_first_releases_pins_of_one_exchange_become_one(cli, team, first):
    state = Path(os.environ["XDG_CONFIG_HOME"]) / "cartex/sources.json"
    (old_pin,) = json.loads(state.read_text())["sources"].values()
    cli("source", "add", "team", team.build())
    content = json.loads(state.read_text())
    content["sources"][str(team.folder / "stale")] = old_pin | {"name": "carried"}
    state.write_text(json.dumps(content))
    as_the_first_release_left_it()
    assert "exchange-rollback" in codes(cli("audit", "--from", "carried", "--json", status=1))
    cli("audit")
