"""Proxy variables mean what they mean to curl. Every address here is on loopback, or never used."""

import base64
import os
import select
import socket
import socketserver
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartex.core.base.findings import Unreachable, UsageError
from cartex.system import http
from cartex.system.proxies import ProxySetting, proxy_for
from support.outside import run
from support.web import Reply, running, scripted


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def origin():
    with scripted(lambda _: Reply(200, b"direct")) as server:
        yield server


@pytest.fixture
def proxy():
    with scripted(lambda _: Reply(200, b"proxied")) as server:
        yield server


def get(url):
    with http.new_client() as client:
        return http.body(http.send(client, lambda: client.build_request("GET", url)), 99).decode()


@pytest.mark.parametrize(
    "settings",
    [
        "http_proxy={}",
        "http_proxy=HTTP://{}/",
        "ALL_PROXY=http://{}",
        "http_proxy=;all_proxy={}",
        "http_proxy=;HTTP_PROXY={}",
        "http_proxy={};all_proxy=ftp://[;https_proxy=socks4://:",
        "https_proxy=::;FTP_PROXY=[",
        "no_proxy=localhost,fd00::/8,[::1],<local>,*.x,:,/",
        "all_proxy=socks4://{};no_proxy=*",
        *(
            f"http_proxy={{}};NO_PROXY={exceptions}"
            for exceptions in (
                *("LOCALHOST", ".localhost", "localhost.", "host", "a, localhost ,b", ".", ","),
                *("127.0.0.1", "127.0.0.0/8", "127.0.0.9/24", "127.1.0.0/16", "0.0.1", "fd00::/8"),
            )
        ),
        "http_proxy={};no_proxy=other;NO_PROXY=*",
    ],
)
def test_a_request_takes_the_route_that_curl_takes(settings, origin, proxy, monkeypatch):
    for setting in settings.format(proxy.host).split(";"):
        monkeypatch.setenv(*setting.split("="))
    for url in (origin.url, f"http://localhost:{origin.server_port}/"):
        assert get(url) == run("curl", "-q", "-4", "--silent", url).stdout


@pytest.mark.parametrize(
    ("exceptions", "url", "is_direct"),
    [
        ("fd00::/8", "https://[fd12::1]/", True),
        ("fd00::/8", "https://[fe12::1]/", False),
        ("::1", "https://[0::1]:5000/", True),
        ("[::1]:5000", "https://[::1]:5000/", True),
        ("example.org", "https://a.example.org./", True),
        ("example.org", "https://badexample.org/", False),
        ("example.org:443", "https://example.org/", True),
        ("example.org:5000", "https://example.org/", False),
        ("xn--bcher-kva.example", "https://bücher.example/", True),
    ],
)
def test_exceptions(exceptions, url, is_direct, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid")
    monkeypatch.setenv("NO_PROXY", exceptions)
    assert (proxy_for(httpx.URL(url)) is None) == is_direct


@pytest.mark.parametrize(
    ("value", "url"),
    [("p", "http://p:1080"), ("p:80", "http://p"), ("https://[::1]", "https://[::1]")],
)
def test_default_ports(value, url):
    assert ProxySetting("V", value).parse().url == url


@given(st.lists(st.sampled_from([*"a1:/@[]%.é \n", "http://", "socks5://", "socks4://"])))
def test_any_value_is_a_proxy_or_is_refused_by_name(pieces):
    try:
        outcome = str(ProxySetting("ALL_PROXY", "".join(pieces)).parse().url)
    except UsageError as refusal:
        outcome = str(refusal)
    assert outcome.startswith(("http://", "socks5://", "Cartex can't use the proxy in ALL_PROXY."))


@pytest.mark.parametrize("value", ["socks4://me:hunter2@{}", "me:hunter2@{}x", "me:1/hunter2@{}"])
def test_an_unusable_proxy_is_named_and_not_quoted(value, origin, proxy, monkeypatch):
    monkeypatch.setenv("http_proxy", value.format(proxy.host))
    with pytest.raises(UsageError, match="http_proxy") as refusal:
        get(origin.url)
    assert "hunter2" not in str(refusal.value)


def test_a_password_goes_to_the_proxy_once(origin, proxy, monkeypatch):
    proxy.answer = lambda _: Reply(407)
    monkeypatch.setenv("http_proxy", f"me:p%40ss@{proxy.host}")
    with pytest.raises(Unreachable, match="http_proxy: it answered 407"):
        get(origin.url)
    (request,) = proxy.seen
    assert (
        request.headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    )


def test_a_redirect_is_routed_anew(origin, proxy, monkeypatch):
    proxy.answer = lambda _: Reply(302, headers={"location": origin.url})
    monkeypatch.setenv("http_proxy", f"me:secret@{proxy.host}")
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    assert get(f"http://localhost:{origin.server_port}/") == "direct"
    assert "proxy-authorization" not in origin.seen[-1].headers


def test_a_proxy_that_refuses_a_tunnel_is_named(origin, proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", proxy.host)
    with pytest.raises(Unreachable, match=r"501.*HTTPS_PROXY"):
        get(f"https://{origin.host}/")


class Socks5(socketserver.BaseRequestHandler):
    """Connects every client to `server.target`, or answers with `server.greeting` and hangs up."""

    def handle(self):
        client = self.request
        client.recv(99)
        client.sendall(self.server.greeting)
        if self.server.greeting != b"\5\0":
            return
        client.recv(999)
        client.sendall(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as target, suppress(ConnectionError):
            while data := (ready := select.select([client, target], [], [])[0][0]).recv(9999):
                (target if ready is client else client).sendall(data)


def test_socks(origin, monkeypatch):
    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5)) as socks:
        socks.target, socks.greeting = origin.server_address, b"\5\0"
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{socks.server_address[1]}")
        assert get("http://only-the-proxy-knows.invalid/") == "direct"
        socks.greeting = b"HTTP/1.1 400 Bad Request\r\n\r\n"
        with pytest.raises(Unreachable, match="ALL_PROXY"):
            get(origin.url)
