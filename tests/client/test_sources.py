"""An Exchange that is wrong in one way is refused, and what is installed stays as it was."""

import shutil

import pytest

from support import made
from support.web import Reply

NEW = "data/artifacts/cartridges/org.example/review/1.1.0/cartridge.acx"


def rollback(team, web, monkeypatch):
    team.run("build", "--out", team.out, "--sequence", 99)


def same_sequence(team, web, monkeypatch):
    team.run("build", "--out", team.out, "--sequence", 100)


def expiry(team, web, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1780000000")
    team.build("--expires-in", 1)


def key_swap(team, web, monkeypatch):
    team.build("--key", team.folder / "other.pem")


def handover_by_a_stranger(team, web, monkeypatch):
    team.run("trust", "handover", team.folder / "other.pub", "--key", team.folder / "third.pem")
    key_swap(team, web, monkeypatch)


def another_exchange(team, web, monkeypatch):
    config = team.registry / "cartex.toml"
    config.write_text(config.read_text().replace('"team"', '"other"'))
    team.build()


def swapped_artifact(team, web, monkeypatch):
    web.changes[NEW] = (team.build() / NEW.replace("1.1.0", "1.0.0")).read_bytes()


def new_root_on_old_files(team, web, monkeypatch):
    web.changes["exchange.json"] = (
        team.build(out=team.folder / "next") / "exchange.json"
    ).read_bytes()


def old_catalog_under_new_names(team, web, monkeypatch):
    old = max(
        (team.out / "data/catalog").iterdir(), key=lambda path: path.stat().st_size
    ).read_bytes()
    for path in (team.build() / "data/catalog").iterdir():
        web.changes[f"data/catalog/{path.name}"] = old


def endless_artifact(team, web, monkeypatch):
    team.build()
    web.changes[NEW] = iter(lambda: bytes(65536), None)


def endless_root(team, web, monkeypatch):
    web.changes["exchange.json"] = iter(lambda: b" " * 65536, None)


def edited_root(team, web, monkeypatch):
    web.changes["exchange.json"] = (
        (team.build() / "exchange.json").read_bytes().replace(b"101", b"999")
    )


def sign_in_page(team, web, monkeypatch):
    web.changes["exchange.json"] = b"<!doctype html><title>Sign in</title>"


SCENARIOS = {
    rollback: "exchange-rollback",
    same_sequence: "exchange-rollback",
    expiry: "exchange-expired",
    key_swap: "exchange-key-changed",
    handover_by_a_stranger: "exchange-key-changed",
    another_exchange: "exchange-key-changed",
    swapped_artifact: "file-changed",
    new_root_on_old_files: "file-missing",
    old_catalog_under_new_names: "file-changed",
    endless_artifact: "file-changed",
    endless_root: "file-changed",
    edited_root: "digest-mismatch",
    sign_in_page: "stand-in-file",
}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_it_is_refused(cli, installed, team, web, project, monkeypatch, scenario):
    before = made.snapshot(project)
    scenario(team, web, monkeypatch)
    for command in (["update"], ["install", "org.example/review", "--from", "team"]):
        assert cli(*command, "--json", status=1).json["findings"][0]["code"] == SCENARIOS[scenario]
    assert SCENARIOS[scenario] in cli("mirror", "team", "../copy", status=1).err
    assert made.snapshot(project) == before


@pytest.mark.parametrize("scenario", [rollback, key_swap])
def test_the_lock_pins_the_exchange_on_a_new_device(
    cli, installed, team, web, new_device, scenario
):
    new_device()
    scenario(team, web, None)
    assert SCENARIOS[scenario] in cli("install", status=1).err
    assert cli("source", "list", "--json").lines == []


def test_first_use_shows_the_key_and_a_given_one_is_demanded(cli, team, web):
    team.build()
    assert (
        "signer-mismatch"
        in cli("source", "add", "t", web.url, "--signer", "other.pub", status=1).err
    )
    assert made.KEY.public.keyid in cli("source", "add", "t", f"{web.url}index.html").err
    team.build("--key", "other.pem")
    for again in (["source", "add", "u", web.url], ["search", "x", "--in", "t"]):
        assert "exchange-key-changed" in cli(*again, status=1).err
    cli("source", "remove", "t")
    cli("source", "add", "t", web.url, "--signer", "other.pub")


def test_a_handover_is_followed(cli, installed, team):
    team.run("trust", "handover", team.folder / "other.pub")
    assert "signer-mismatch" in team.run("build", status=1).err
    team.build("--key", team.folder / "other.pem")
    assert "handed over" in cli("update").err


def test_only_the_recovery_key_hands_over_and_never_backwards(cli, team, tmp_path):
    def search(**options):
        return cli("search", "x", "--in", "t", **options).err

    config, plain = team.registry / "cartex.toml", (team.registry / "cartex.toml").read_text()
    made.write(team.registry, {"spare.pub": made.THIRD_KEY.public.pem})
    config.write_text(plain + 'recovery_key = "spare.pub"')
    cli("source", "add", "t", team.build())
    honest = shutil.copytree(team.registry, tmp_path / "honest")
    assert "Only" in team.run("trust", "handover", "other.pub", status=2).err

    config.write_text(plain)  # A thief has the root key, and edits what is in the way.
    team.build()
    assert "recovery key" in search(status=1)
    team.run("trust", "handover", "other.pub")
    team.build("--key", "other.pem")
    assert "exchange-key-changed" in search(status=1)
    team.registry = honest
    team.run("build", "--out", team.out, "--sequence", 2**53 - 1)
    search()

    team.run("trust", "handover", "other.pub", "--key", "third.pem")
    replayed = shutil.copytree(team.build("--key", "other.pem"), tmp_path / "replayed")
    search()
    team.run("trust", "handover", "key.pub", "--key", "third.pem")
    team.build()
    search()
    shutil.rmtree(team.out)
    replayed.rename(team.out)
    assert "exchange-key-changed" in search(status=1)


def test_a_private_host_gets_its_token(cli, team, web, monkeypatch):
    team.release()
    team.build()
    serve = web.answer
    web.answer = lambda r: serve(r) if r.headers.get("authorization") == "Bearer s3" else Reply(401)
    assert "--token-env" in cli("source", "add", "t", web.url, status=2).err
    monkeypatch.setenv("TEAM_TOKEN", "s3")
    cli("source", "add", "t", web.url, "--token-env", "TEAM_TOKEN")
    cli("install", "org.example/review", "--dir", "skills")
    assert "TEAM_TOKEN" not in (team.folder / "cartex.lock").read_text()


def test_a_proxy_is_used(cli, team, web, monkeypatch):
    team.build()
    for name in ("NO_PROXY", "no_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", web.url)
    cli("source", "add", "t", f"http://localhost:{web.server_port}")
    assert web.seen[0].target.startswith("http://localhost")


def test_an_oci_source(cli, team, oci_host, project):
    for version in ("1.0.0", "1.1.0"):
        team.release(version)
        cli("push", team.build(), f"oci://{oci_host}/source", "--plain-http")
        cli("source", "add", "t", f"oci://{oci_host}/source", "--plain-http")
        assert (
            cli("install", "org.example/review", "--dir", ".", "--json").json["version"] == version
        )


def test_a_token_that_would_never_be_sent_is_a_slip(cli, team):
    assert "URL" in cli("source", "add", "t", team.build(), "--token-env", "T", status=2).err
