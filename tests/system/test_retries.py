"""How often a failed request or rename is tried again, and with which pauses."""

import socket
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from cartex.core.base.findings import Refused, Unreachable
from cartex.oci.client import Client, ConnectionOptions
from cartex.oci.credentials import Credentials
from cartex.system import clock, http, windows
from support.web import Reply, scripted

BACKOFF = [0.2, 0.4, 0.8]
HANG_UP = None


@pytest.fixture
def pauses(monkeypatch):
    """Record each pause instead of sleeping."""
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


def get(url):
    """Return the status and body of the response that `http.send` ends with."""
    with http.new_client() as client:
        response = http.send(client, lambda: client.build_request("GET", url))
        return response.status_code, http.body(response, 100)


def busy(retry_after):
    return Reply(429, b"busy", {"Retry-After": retry_after})


@pytest.mark.parametrize(
    ("replies", "expected_pauses"),
    [
        ([Reply(200, b"ok")], []),
        ([Reply(404, b"absent")], []),
        ([Reply(501, b"unsupported")], []),
        *(([Reply(status, b"last")] * 4, BACKOFF) for status in (408, 429, 500, 502, 503, 504)),
        ([HANG_UP, Reply(503), HANG_UP, Reply(200, b"ok")], BACKOFF),
        ([busy("60"), Reply(503), Reply(200, b"ok")], [60, 0.4]),
        ([busy("61")], []),
        ([busy("0"), busy("soon"), Reply(200, b"ok")], [0.2, 0.4]),
        ([busy("Thu, 01 Jan 2026 00:00:09 GMT"), Reply(200, b"ok")], [9]),
        ([busy("Wed, 31 Dec 2025 00:00:00 GMT"), Reply(200, b"ok")], [0.2]),
    ],
)
def test_the_last_response_is_returned_unread(replies, expected_pauses, pauses, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: datetime(2026, 1, 1, tzinfo=UTC))
    remaining = iter(replies)
    with scripted(lambda request: next(remaining)) as server:
        assert get(server.url) == (replies[-1].status, replies[-1].body)
    assert (len(server.seen), pauses) == (len(replies), expected_pauses)


def test_a_server_that_hangs_up_gets_four_attempts(pauses):
    with scripted(lambda request: HANG_UP) as server, pytest.raises(Unreachable, match=server.host):
        get(server.url)
    assert (len(server.seen), pauses) == (4, BACKOFF)


def test_a_refused_connection_gets_three_attempts(pauses):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="Can't reach"):
            get(f"http://127.0.0.1:{not_listening.getsockname()[1]}/")
    assert pauses == BACKOFF[:2]


@pytest.mark.parametrize(
    ("problem", "expected_pauses"),
    [(httpx.ReadTimeout("timed out"), BACKOFF[:2]), (httpx.ConnectError("[SSL] failed"), [])],
)
def test_a_timeout_gets_three_attempts_and_a_tls_error_one(problem, expected_pauses, pauses):
    def fail(request):
        raise problem

    with httpx.Client(transport=httpx.MockTransport(fail)) as client, pytest.raises(Unreachable):
        http.send(client, lambda: client.build_request("GET", "https://example.org/"))
    assert pauses == expected_pauses


def test_a_discarded_response_is_closed(pauses):
    responses = []
    with scripted(lambda request: Reply(503, b"busy")) as server, http.new_client() as client:
        client.event_hooks["response"] = [responses.append]
        http.send(client, lambda: client.build_request("GET", server.url))
        assert [response.is_closed for response in responses] == [True, True, True, False]


@pytest.mark.parametrize(("scheme", "expected_requests"), [("Basic", 2), ("Bearer", 3)])
def test_rejected_credentials_are_not_sent_endlessly(scheme, expected_requests):
    def answer(request):
        if request.path == "/token":
            return Reply(200, {"token": "rejected"})
        return Reply(401, b"", {"WWW-Authenticate": f'{scheme} realm="{server.url}token"'})

    options = ConnectionOptions(plain_http=True, credentials=Credentials("user", "wrong"))
    with (
        scripted(answer) as server,
        Client(server.host, options) as client,
        pytest.raises(Refused, match="denied access"),
    ):
        client.tags("team")
    assert sum(request.path != "/token" for request in server.seen) == expected_requests


@pytest.mark.parametrize(
    ("problem", "expected_pauses"),
    [(PermissionError, [0.01, 0.05, 0.2, 0.5, 1]), (FileNotFoundError, [])],
)
def test_only_a_rename_over_an_open_file_is_retried(problem, expected_pauses, pauses, monkeypatch):
    attempts = []

    def fail(source, target):
        attempts.append(target)
        raise problem

    monkeypatch.setattr(Path, "replace", fail)
    with pytest.raises(problem):
        windows.replace_when_free(Path("new"), Path("old"))
    assert (len(attempts), pauses) == (len(expected_pauses) + 1, expected_pauses)
