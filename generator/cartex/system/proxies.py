"""Send each HTTP request directly, or through the proxy that curl would choose for it.

A variable is looked at only when a request would use it, so a broken one harms no other request.
This module reads the proxy variables, and on macOS and Windows the system's proxy settings. A
variable may hold a password, so no message quotes its value.
"""

import ipaddress
import os
import ssl
import threading
import urllib.request
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import httpx

from cartex.core.base.findings import Unreachable, UsageError

_DEFAULT_PORTS = {"http": 1080, "https": 443, "socks5": 1080, "socks5h": 1080}
"""The kinds of proxy that can be used, each with the port that curl assumes for it."""


class ProxySetting(NamedTuple):
    """The address of a proxy as the user wrote it, and the variable that holds it."""

    variable: str
    value: str

    def parse(self) -> httpx.Proxy:
        """Return the proxy. Raise `UsageError` if its address is invalid, or its kind unsupported."""
        with suppress(ValueError, httpx.InvalidURL):
            parts = urlsplit(self.value if "://" in self.value else f"http://{self.value}")
            # Two kinds of path are refused. One with an "@" is the rest of a password that was not
            # percent-encoded. One after a SOCKS address names a Unix socket.
            has_path = "@" in parts.path or (parts.scheme.startswith("socks") and parts.path[1:])
            if parts.scheme in _DEFAULT_PORTS and parts.hostname and not has_path:
                port = parts.port or _DEFAULT_PORTS[parts.scheme]
                login = (unquote(parts.username or ""), unquote(parts.password or ""))
                url = httpx.URL(scheme=parts.scheme, host=parts.hostname, port=port)
                parts.hostname.encode("idna")  # Connecting would raise this error otherwise.
                return httpx.Proxy(url, auth=login if any(login) else None)
        raise UsageError(
            f"Cartex can't use the proxy in {self.variable}. Write it as "
            "SCHEME://HOST:PORT, where SCHEME is http, https, socks5 or socks5h, and percent-encode "
            "any password."
        )


def proxy_for(url: httpx.URL) -> ProxySetting | None:
    """Return the setting that applies to a request for `url`, or None to connect directly."""
    exceptions = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if any(_covers(entry, url) for entry in exceptions.lower().replace(",", " ").split()):
        return None
    variables = [f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY"]
    # HTTP_PROXY is ignored in a CGI program, where a visitor's request can set it. It is also
    # ignored if http_proxy is set, even to nothing.
    if url.scheme == "http" and ("REQUEST_METHOD" in os.environ or "http_proxy" in os.environ):
        variables.remove("HTTP_PROXY")
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return ProxySetting(variable, value)
    return _system_proxy(url)


def _system_proxy(url: httpx.URL) -> ProxySetting | None:
    """Return the proxy in the settings of macOS or Windows. Any proxy variable overrides those."""
    if urllib.request.getproxies_environment():
        return None
    value = urllib.request.getproxies().get(url.scheme)
    if value and not urllib.request.proxy_bypass(url.host):
        return ProxySetting("the system's settings", value)
    return None


def _covers(entry: str, url: httpx.URL) -> bool:
    """Return whether one entry of NO_PROXY covers `url`. One that makes no sense covers nothing."""
    entry = entry.removeprefix(f"{url.scheme}://")
    entry = entry.removesuffix(f":{url.port or (443 if url.scheme == 'https' else 80)}")
    if entry == "*":
        return True
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        domain = entry.removeprefix(".").removesuffix(".")
        names = (url.host, url.raw_host.decode())  # An international name has two spellings.
        return any(f".{name.removesuffix('.')}".endswith(f".{domain}") for name in names)
    try:
        return address in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return False


class ProxyTransport(httpx.BaseTransport):
    """Sends each request, and each redirect, directly or through the proxy that applies to it."""

    def __init__(self, trust: ssl.SSLContext) -> None:
        self._trust = trust
        self._transports: dict[ProxySetting | None, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        """Send the request. If the proxy may be why it fails, the error names the variable."""
        setting = proxy_for(request.url)
        transport = self._transport_for(setting)
        if setting is None:
            return transport.handle_request(request)
        from socksio import SOCKSError  # httpx lets this error through unchanged.

        through = f"through the proxy in {setting.variable}"
        try:
            response = transport.handle_request(request)
        except (httpx.TransportError, SOCKSError) as problem:
            kind = type(problem) if isinstance(problem, httpx.TransportError) else httpx.ProxyError
            raise kind(f"{str(problem) or kind.__name__} ({through})") from None
        if response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
            response.close()
            raise Unreachable(
                f"Can't reach {request.url.netloc.decode()} {through}: it answered 407. "
                "Check the user name and the password there. Only Basic authentication is supported."
            )
        return response

    def _transport_for(self, setting: ProxySetting | None) -> httpx.HTTPTransport:
        with self._lock:
            if setting not in self._transports:
                proxy = setting.parse() if setting else None
                self._transports[setting] = httpx.HTTPTransport(self._trust, proxy=proxy)
            return self._transports[setting]

    def close(self) -> None:
        """Close every connection."""
        for transport in self._transports.values():
            transport.close()
