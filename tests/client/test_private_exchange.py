"""An Exchange behind HTTP Basic or a bearer token works, and its secret goes nowhere else."""

import base64
import logging
import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.base.findings import Unreachable
from cartex.system import web_login
from support.web import Reply, scripted

SECRET = "hunter2"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
NETRC = f"machine other login a password b\nmachine 127.0.0.1\n  login me\n  password {SECRET}\n"


def protect(web, authorization):
    serve = web.answer
    denial = Reply(401, headers={"www-authenticate": f'{authorization.split()[0]} realm="team"'})
    web.answer = lambda r: serve(r) if r.headers.get("authorization") == authorization else denial


def write_netrc(text, encoding="utf-8"):
    Path(os.environ["NETRC"]).write_bytes(text.encode(encoding))


@pytest.fixture(params=["bearer", "bearer with a colon", "basic", "netrc"])
def login(request, team, web, monkeypatch):
    """Make `web` private in each way, and return the options that `source add` then needs."""
    team.release()
    team.build()
    if request.param == "netrc":
        protect(web, BASIC)
        write_netrc(NETRC)
        return []
    token = SECRET if request.param == "bearer" else f"me:{SECRET}"
    protect(web, BASIC if request.param == "basic" else f"Bearer {token}")
    monkeypatch.setenv("TEAM_TOKEN", token)
    return ["--token-env", "TEAM_TOKEN"]


def test_search_install_and_mirror_keep_no_secret(cli, web, login, project, caplog):
    caplog.set_level(logging.DEBUG)
    runs = [
        cli("source", "add", "team", web.url, *login),
        cli("search", "review", "--in", "team"),
        cli("install", "org.example/review", "--dir", "skills"),
        cli("mirror", web.url, "copy"),
        cli("source", "list", "--json"),
        cli("verify", "copy"),
    ]
    assert "org.example/review" in runs[1].out
    assert (project / "skills/review/SKILL.md").is_file()
    folders = [project, *(os.environ[f"XDG_{kind}_HOME"] for kind in ("CONFIG", "CACHE", "STATE"))]
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    kept = "".join(path.read_text("latin-1") for path in files) + caplog.text + repr(runs)
    assert SECRET not in kept
    assert BASIC.split()[1] not in kept


@pytest.mark.parametrize("status", [200, 401])
def test_credentials_do_not_follow_a_redirect(cli, team, web, login, status):
    def answer(request):
        return Reply(status, (team.out / request.path[1:]).read_bytes())

    def redirect(request):
        reply = private(request)
        moved = Reply(302, headers={"location": other.url + request.path[1:]})
        return moved if reply.status == 200 else reply

    with scripted(answer) as other:
        private, web.answer = web.answer, redirect
        ran = cli("source", "add", "team", web.url, *login, status=0 if status == 200 else 2)
    assert {request.headers.get("authorization") for request in other.seen} == {None}
    assert ("another origin" in ran.err) == (status == 401)


def test_a_wrong_password_is_sent_once_and_its_place_is_named(cli, web):
    protect(web, "Basic other")
    write_netrc(NETRC)
    told = cli("source", "add", "team", web.url, status=2).err
    assert f"did not accept the credentials in {os.environ['NETRC']}" in told
    assert [request.headers.get("authorization") for request in web.seen] == [None, BASIC]


def test_the_default_login_is_never_sent(cli, web):
    protect(web, BASIC)
    write_netrc(f"default login me password {SECRET}")
    assert "add a login for 127.0.0.1" in cli("source", "add", "team", web.url, status=2).err


def test_a_password_is_not_sent_in_the_clear(cli, web, monkeypatch):
    protect(web, BASIC)
    write_netrc(NETRC.replace("127.0.0.1", "team.invalid"))
    monkeypatch.setenv("http_proxy", web.url)
    assert "in the clear" in cli("source", "add", "t", "http://team.invalid/", status=2).err
    assert [request.headers.get("authorization") for request in web.seen] == [None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_netrc_file_from_windows(cli, team, web, encoding):
    team.build()
    protect(web, BASIC)
    write_netrc(NETRC.replace("\n", "\r\n"), encoding)
    cli("source", "add", "team", web.url)


def test_a_broken_netrc_file_matters_only_when_it_is_needed(cli, team, web):
    team.build()
    write_netrc(f"machine 127.0.0.1 login me pasword{SECRET}")
    cli("source", "add", "team", web.url)
    protect(web, BASIC)
    told = cli("search", "review", "--in", "team", status=2).err
    assert "near line 1" in told
    assert SECRET not in told


WORDS = ["machine ", "default ", "login ", "password ", "macdef ", "a ", *'\n\r"\\#\0']


@given(st.lists(st.sampled_from(WORDS), max_size=12))
def test_any_netrc_file_is_read_or_refused(words):
    write_netrc("".join(words))
    with suppress(Unreachable):
        assert "default" not in web_login._read_logins(Path(os.environ["NETRC"]))


@pytest.mark.parametrize("scheme", ["http", "HTTPS", "oci", "htps"])
@pytest.mark.parametrize(
    "command",
    [
        "source add team {}",
        "source remove {}",
        "search review --in {}",
        "install org.example/review --dir skills --from {}",
        "mirror {} copy",
    ],
)
def test_a_password_in_an_address_is_refused_and_not_repeated(cli, web, scheme, command):
    ran = cli(*command.format(f"{scheme}://me:{SECRET}@{web.host}/team").split(), status=2)
    assert SECRET not in ran.out + ran.err
    assert not web.seen
