"""A rebuild, an incomplete upload or a damaged cache is not mistaken for an attack."""

import os
import shutil
from pathlib import Path

import pytest

from cartex.client.sources import exchange
from cartex.system.exchange_folder import MAX_REBUILDS
from support.web import Reply

NAME = "org.example/review"


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(exchange, "UPLOAD_PAUSE_SECONDS", 0)


@pytest.mark.parametrize(
    "command", [("get", NAME, "--from"), ("search", "review", "--in"), ("mirror",)]
)
def test_a_rebuild_before_any_request_is_followed(cli, team, web, new_device, command):
    team.release()
    old = team.build(out=team.folder / "old")
    team.release(name="another")
    new = team.build(out=team.folder / "next")
    serve, rebuild_at = web.answer, 0

    def answer(request):
        team.out = old if len(web.seen) <= rebuild_at else new
        return serve(request)

    web.answer = answer
    while rebuild_at <= min(len(web.seen), 8):
        rebuild_at += 1
        new_device()
        web.seen.clear()
        copy = [f"copy-{rebuild_at}"] * (command == ("mirror",))
        cli(*command, web.url, *copy)
        if copy:
            cli("verify", *copy)
    assert rebuild_at > 2


def test_an_exchange_that_never_settles_is_unreachable(cli, team, web):
    team.release()
    roots = [(team.build() / "exchange.json").read_bytes() for _ in range(MAX_REBUILDS + 1)]
    web.answer = lambda r: Reply(200, roots.pop(0)) if r.path == "/exchange.json" else Reply(404)
    assert "keeps being rebuilt" in cli("get", NAME, "--from", web.url, status=2).err


def test_a_missing_file_is_called_missing(cli, team, web):
    team.release()
    next(team.build().rglob("*.acx")).unlink()
    for command in (("get", NAME, "--from", web.url), ("mirror", team.out, "copy")):
        message = cli(*command, status=1).err
        assert "file-missing" in message
        assert "tamper" not in message.lower()
    ran = cli("verify", team.out, status=1)
    assert "incomplete" in ran.out
    assert "tamper" not in (ran.out + ran.err).lower()


def truncate(path):
    path.write_bytes(path.read_bytes()[:20])


def replace_with_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


def test_a_damaged_cache_heals(cli, team, oci_host, project):
    team.release()
    reference, cache = f"oci://{oci_host}/healing", Path(os.environ["XDG_CACHE_HOME"]) / "cartex"
    cli("push", team.build(), reference, "--plain-http")
    cli("source", "add", "team", reference, "--plain-http")
    cli("mirror", "team", team.folder / "copy")  # This puts the whole Exchange in the cache.
    cli("install", NAME, "--dir", "skills")
    for damage in (truncate, Path.unlink, replace_with_a_folder):
        for pattern in ("oci/**/cartridge.acx", "oci/**/exchange.json", "oci/**/manifest/**/*"):
            paths = [path for each in (pattern, "artifacts/*") for path in cache.glob(each)]
            for path in filter(Path.is_file, paths):
                damage(path)
            shutil.rmtree("skills")
            cli("install")
    cli("install", "--offline")
