"""Request files from a web server that may ask for a bearer token, or for a name and a password.

The secret comes from an environment variable that the user named, or from the user's netrc file.
It is sent only to the server's own origin, and only over HTTPS or to this machine. No message
quotes it, and this module writes nothing.
"""

import base64
import io
import netrc
import os
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from cartex.core.base.findings import Refused, Unreachable, UsageError
from cartex.core.parsing.text import decode
from cartex.system import http
from cartex.system.files import read_input

_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class WebLogin:
    """The credentials for the files below one address.

    `variable` names an environment variable that holds a bearer token, or USER:PASSWORD. Without
    it, the netrc file is read once the server has asked for a login.
    """

    def __init__(self, client: httpx.Client, base_url: str, variable: str | None) -> None:
        self._client, self._base_url, self._variable = client, base_url, variable
        self._token = self._authorization = self._sent_from = ""
        if variable:
            self._token = os.environ.get(variable, "").strip()
            is_password = ":" in self._token
            if not (self._token and self._token.isprintable()) or not (
                is_password or self._token.isascii()
            ):
                raise UsageError(f"{variable} must hold the token for {base_url}.")
            self._require_encryption()
            self._sent_from = variable
            if self._token.isascii():
                self._authorization = f"Bearer {self._token}"

    def get(self, path: str, headers: dict[str, str]) -> httpx.Response:
        """Request a URL-encoded path below the address, and return the response unread.

        A password is tried only once, because a server may lock the account after a few failures.
        """
        has_password = self._authorization.startswith("Basic")
        response = self._send(path, headers)
        if response.status_code != 401 or has_password or not self._is_own(response.url):
            return response
        response.close()
        if not (login := self._find_login(response)):
            return response
        self._require_encryption()
        self._authorization = f"Basic {base64.b64encode(login.encode()).decode()}"
        return self._send(path, headers)

    def advice(self, response: httpx.Response) -> str:
        """Return what to do about a response that denies access."""
        if not self._is_own(response.url):
            origin = f"{response.url.scheme}://{response.url.netloc.decode()}"
            return f"It redirected to {origin}, and credentials never follow to another origin."
        if self._sent_from:
            return f"It did not accept the credentials in {self._sent_from}."
        return (
            "If it is private, use `cartex source add --token-env`, "
            f"or add a login for {response.url.host} to {_netrc_path()}."
        )

    def _send(self, path: str, headers: dict[str, str]) -> httpx.Response:
        if self._authorization:
            headers = headers | {"Authorization": self._authorization}
        url = self._base_url + path
        return http.send(
            self._client, lambda: self._client.build_request("GET", url, headers=headers)
        )

    def _is_own(self, url: httpx.URL) -> bool:
        base = httpx.URL(self._base_url)
        return (url.scheme, url.netloc) == (base.scheme, base.netloc)

    def _find_login(self, challenge: httpx.Response) -> str | None:
        """Return USER:PASSWORD, if the user has given one for this server."""
        if self._variable:  # A bearer token may have a colon too, so the server's wish decides.
            wants_password = "basic" in challenge.headers.get("WWW-Authenticate", "").lower()
            return self._token if wants_password and ":" in self._token else None
        path = _netrc_path()
        if login := _read_logins(path).get(challenge.url.host):
            self._sent_from = str(path)
        return login

    def _require_encryption(self) -> None:
        parts = urlsplit(self._base_url)
        if parts.scheme == "http" and parts.hostname not in _LOOPBACK_HOSTS:
            raise UsageError(
                f"Cartex won't send a token or a password in the clear. Use https for {self._base_url}."
            )


def _netrc_path() -> Path:
    """Return the file that NETRC names, or else `.netrc` or Windows's `_netrc` in the home folder."""
    if named := os.environ.get("NETRC"):
        return Path(named)
    usual, on_windows = Path.home() / ".netrc", Path.home() / "_netrc"
    return on_windows if on_windows.exists() and not usual.exists() else usual


def _read_logins(path: Path) -> dict[str, str]:
    """Return USER:PASSWORD for each host in a netrc file.

    The `default` entry is left out. A lock in a cloned repository can name any server, and that
    server would be sent it.
    """
    if not path.exists():
        return {}
    try:
        hosts = _NetrcText(decode(read_input(path), may_be_empty=True)).hosts
    except netrc.NetrcParseError as problem:  # Its own text could quote a password.
        raise Unreachable(
            f"Can't read {path}: there is a mistake near line {problem.lineno}."
        ) from None
    except Refused as refusal:
        raise Unreachable(f"Can't read {path}. {refusal.findings[0].message}") from None
    return {
        host.lower(): f"{user}:{password}"
        for host, (user, _, password) in hosts.items()
        if host != "default"
    }


class _NetrcText(netrc.netrc):
    """Python's netrc parser, given text. Its own way of opening a file fails on a BOM or UTF-16."""

    def __init__(self, text: str) -> None:
        self.hosts, self.macros = {}, {}
        self._parse("", io.StringIO(text, newline=None), False)  # type: ignore[attr-defined]
