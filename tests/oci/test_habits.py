"""Registries' habits, each put on by a proxy before a real one."""

import base64
import io
import itertools
import json
import os
import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from cartex.core.base.digests import digest_of
from cartex.oci.manifests import BUNDLE_TYPE, ENVELOPE_TYPE, descriptor_of, index_of
from cartex.system import http
from support import made
from support.oci import PASSWORD, USER, tags_of
from support.web import Reply, scripted

BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()


def fault(status, code, detail=None, **headers):
    return Reply(status, {"errors": [{"code": code, "message": "no", "detail": detail}]}, headers)


def has_subject(request):
    return (
        request.method == "PUT" and "/manifests/" in request.path and b'"subject"' in request.body
    )


@pytest.fixture
def login(monkeypatch):
    monkeypatch.setenv("CARTEX_REGISTRY_USERNAME", USER)
    monkeypatch.setenv("CARTEX_REGISTRY_PASSWORD", PASSWORD)


def basic(realm="test"):
    def meddle(request, forward):
        if request.headers.get("authorization") == f"Basic {BASIC}":
            return forward(request)
        echo = request.headers.get("authorization")
        return fault(401, "UNAUTHORIZED", echo, **{"WWW-Authenticate": f'Basic realm="{realm}"'})

    return meddle


def bearer(uses=10_000, may_push=True):
    """Tokens hold exactly the scope that was asked for, and expire after so many uses."""
    tokens, numbers = {}, itertools.count()

    def meddle(request, forward):
        if request.path == "/token":
            form = request.query | dict(parse_qsl(request.body.decode()))
            if (
                request.headers.get("authorization") != f"Basic {BASIC}"
                and form.get("refresh_token") != "fresh"
            ):
                return Reply(401)
            scope = form["scope"] if may_push else form["scope"].replace(",push", "")
            tokens[token := f"token{next(numbers)}"] = (scope, iter(range(uses)))
            return Reply(200, {"access_token": token})
        scope, left = tokens.get(request.headers.get("authorization", "")[7:], ("::", iter(())))
        _, repository, actions = scope.split(":")
        if (
            request.path.startswith(
                tuple(f"/v2/{repository}/{p}" for p in ("blobs", "manifests", "tags", "ref"))
            )
            and ("push" in actions or not request.is_write)
            and next(left, None) is not None
        ):
            return forward(request)
        challenge = f'Bearer realm="http://{request.headers["host"]}/token",service="test"'
        return fault(401, "DENIED", **{"WWW-Authenticate": challenge})

    return meddle


def test_a_token_that_expires_midway_is_renewed(push, front, login):
    front.meddle = bearer(uses=3)
    push()
    assert sum(request.path == "/token" for request in front.seen) > 8


def test_a_token_without_push_scope_is_named(push, front, login):
    front.meddle = bearer(may_push=False)
    assert "Asked to push" in push(status=1).err
    assert len(front.seen) < 20


@pytest.mark.parametrize("scheme", [basic, bearer])
def test_a_wrong_password_is_refused_and_never_shown(push, front, login, monkeypatch, scheme):
    front.meddle = scheme()
    monkeypatch.setenv("CARTEX_REGISTRY_PASSWORD", "mistyped")
    said = push(status=1).err
    assert "registry-denied" in said
    assert "mistyped" not in said
    assert base64.b64encode(f"{USER}:mistyped".encode()).decode() not in said
    assert len(front.seen) == 2


def test_missing_credentials_say_where_to_put_them(push, front):
    front.meddle = basic()
    assert "CARTEX_REGISTRY_PASSWORD" in push(status=1).err


def test_a_password_comes_from_standard_input(push, front, monkeypatch):
    front.meddle = basic()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"\ufeff{PASSWORD}\r\n".encode())))
    push("--username", USER, "--password-stdin")
    assert "both" in push("--username", USER, status=2).err


@pytest.mark.parametrize("form", ["auth", "url", "plain", "identity", "helper", "store"])
def test_dockers_config_is_read(push, front, form, tmp_path, monkeypatch):
    front.meddle = bearer()
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper = f'#!/bin/sh\ntest "$1 $(cat)" = "get {front.host}" && echo \'{answer}\'\n'
    (made.write(tmp_path, {"docker-credential-test": helper}) / "docker-credential-test").chmod(
        0o755
    )
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    config = {
        "auth": {"auths": {"other.example": {"auth": "eDp5"}, front.host: {"auth": BASIC}}},
        "url": {"auths": {f"https://{front.host}/v1/": {"auth": BASIC}}},
        "plain": {"auths": {front.host: {"username": USER, "password": PASSWORD}}},
        "identity": {"auths": {front.host: {"identitytoken": "fresh"}}},
        "helper": {"credHelpers": {front.host: "test"}, "credsStore": "absent"},
        "store": {"credsStore": "test"},
    }[form]
    made.write(Path(os.environ["DOCKER_CONFIG"]), {"config.json": "\ufeff" + json.dumps(config)})
    assert "Pushed" in push().out


def test_credentials_reach_no_realm_upload_host_or_redirect(
    cli, push, front, oci_host, login, prefix
):
    held = {}

    def store(request):
        forward, original = held[request.path]
        assert "authorization" not in request.headers
        original.body, original.method = request.body, request.method
        original.target += f"&digest={request.query['digest']}" if request.is_write else ""
        original.headers = {}
        return forward(original)

    with scripted(store) as storage:
        guard = basic(realm=f"{storage.url}realm")

        def elsewhere(request, forward):
            place = f"/{len(held)}"
            if request.method == "POST":
                reply = forward(request)
                request.target = reply.headers["location"].partition(front.host)[2]
            elif request.method == "GET" and "/blobs/" in request.path:
                reply = Reply(307)
            else:
                return forward(request)
            held[place] = (forward, request)
            reply.headers["location"] = f"http://{storage.host}{place}"
            return reply

        front.meddle = lambda request, forward: guard(request, lambda r: elsewhere(r, forward))
        push()
        cli("pull", f"oci://{front.host}/{prefix}", "-o", "pulled", "--plain-http")
    assert {request.method for request in storage.seen} == {"PUT", "GET"}
    assert not any("authorization" in r.headers or r.path == "/realm" for r in storage.seen)


def test_nothing_is_deleted_and_no_cookie_goes_back(push, front, team):
    def meddle(request, forward):
        if request.method == "DELETE" or "cookie" in request.headers:
            return fault(403, "DENIED")
        reply = forward(request)
        reply.headers["Set-Cookie"] = "sid=1; Path=/"
        return reply

    front.meddle = meddle
    push()
    assert "Pushed" in push("--key", "other.pem").out  # This rewrites the fallback indexes.


def test_a_refused_subject_names_the_missing_signature(push, front, oci_host, prefix):
    front.meddle = lambda r, forward: fault(405, "UNSUPPORTED") if has_subject(r) else forward(r)
    # The two signatures are pushed in the order of their digests.
    assert re.search("without the (DSSE|Sigstore) signature", push(status=1).err)
    assert tags_of(oci_host, [prefix]) == {}
    push("--no-referrers")
    assert list(tags_of(oci_host, [prefix])) == [(0, "latest")]


def test_the_registrys_detail_is_shown(push, front):
    refusal = fault(400, "MANIFEST_INVALID", {"reason": "unknown media type\x1b[2J"})
    front.meddle = lambda r, forward: (
        refusal if r.is_write and "/manifests/" in r.path else forward(r)
    )
    said = push(status=1).err
    assert "MANIFEST_INVALID" in said
    assert "unknown media type" in said
    assert "\x1b" not in said


@pytest.mark.parametrize(("status", "expected"), [(200, "an HTML page"), (400, "Sign in")])
def test_a_reply_that_is_not_json(push, front, status, expected):
    front.meddle = lambda request, forward: Reply(status, b"<html>Sign in</html>")
    assert expected in push(status=1).err


def test_retries_are_bounded_and_honour_retry_after(push, front, monkeypatch):
    pauses = []
    monkeypatch.setattr(http.time, "sleep", pauses.append)
    front.meddle = lambda request, forward: fault(429, "TOOMANYREQUESTS", **{"Retry-After": "7"})
    assert "rate limit" in push(status=2).err
    assert set(pauses) == {7}


def test_the_referrers_api_needs_no_tags(push, front, oci_host, prefix):
    known = {}

    def meddle(request, forward):
        if "/referrers/" in request.path:  # One referrer a page.
            first, rest = int(request.query.get("n", 0)), known.get(request.path.split("/")[-1], [])
            more = (
                {"Link": f'<{request.path}?n={first + 1}>; rel="next"'} if rest[first + 1 :] else {}
            )
            return Reply(200, index_of(rest[first : first + 1]), more)
        reply = forward(request)
        if has_subject(request):
            assert request.path.endswith(digest_of(request.body))
            subject = json.loads(request.body)["subject"]["digest"]
            known.setdefault(subject, []).append(descriptor_of(request.body))
            reply.headers["OCI-Subject"] = subject
        return reply

    front.meddle = meddle
    for line in push("--json").lines:
        assert [item["artifactType"] for item in known[line["digest"]]] == [
            ENVELOPE_TYPE,
            BUNDLE_TYPE,
        ]
    repositories = [prefix, f"{prefix}/cartridges/org.example/review"]
    assert list(tags_of(oci_host, repositories)) == [(0, "latest"), (1, "1.0.0")]
    front.seen.clear()
    push()
    assert not any(request.is_write for request in front.seen)


def test_a_password_from_a_windows_file(push, front, monkeypatch):
    front.meddle = bearer()
    for data, status in ((f"{PASSWORD}\r\n".encode("utf-16"), 0), (b"caf\xe9", 2)):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        push("--username", USER, "--password-stdin", status=status)


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("all_proxy", "ftp://me:hunter2@{}", "all_proxy"),
        ("ALL_PROXY", "http://me:hunter2@{}x", "ALL_PROXY"),
        ("SSL_CERT_FILE", "gone.crt", "gone.crt"),
    ],
)
def test_a_broken_setting_is_named(push, front, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value.format(front.host))
    told = push(status=2).err
    assert said in told
    assert "hunter2" not in told


def test_a_referrers_index_that_is_always_lost_is_written_twenty_times(push, front):
    def is_index_write(request):
        return (
            request.is_write
            and "/manifests/sha256-" in request.path
            and ".ref-" not in request.path
        )

    front.meddle = lambda request, forward: (
        Reply(201) if is_index_write(request) else forward(request)
    )
    assert "keeps losing" in push(status=2).err
    assert sum(map(is_index_write, front.seen)) == 20
