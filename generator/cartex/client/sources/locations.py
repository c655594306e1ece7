"""Where an Exchange's files come from: a folder, a web address or an OCI registry."""

import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from cartex.core.base.digests import bare, sha256_hex
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.exchange.merkle import Fetch, changed, missing
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE
from cartex.core.parsing.models import CamelModel
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import cache_folder, locked

Watch = Callable[[int, int], None]
"""Is told (bytes so far, bytes in all) of an artifact on its way."""
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection(CamelModel):
    """How to reach a location. It is the user's own word, and never comes from a lock file."""

    token_env: str | None = None
    """The variable that holds a bearer token."""
    ca_file: str | None = None
    plain_http: bool = False


def is_remote(location: str) -> bool:
    return location.startswith(("http://", "https://", "oci://"))


def normal(location: str) -> str:
    """One spelling for each place, so that a pin can't be missed."""
    location = re.sub(r"(?i)^(https?|oci)://", lambda scheme: scheme[0].lower(), location)
    if location.startswith("oci://"):
        from cartex.oci.reference import Reference

        return f"oci://{Reference.parse(location)}".removesuffix(":latest")
    if not is_remote(location):
        path = url2pathname(urlsplit(location).path) if location.startswith("file:") else location
        return str(Path(path.removesuffix(ROOT_FILE)).resolve())
    try:
        parts = urlsplit(location)
        is_sound = parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_sound = False
    if not is_sound:
        raise UsageError("An Exchange's address needs a host, and may hold no password.")
    path = parts.path.removesuffix(ROOT_FILE).removesuffix("index.html").rstrip("/")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}/"


def fetcher(location: str, connection: Connection, watch: Watch | None = None) -> Fetch:
    """`location` is in its normal form."""
    if location.startswith("oci://"):
        return ExchangeFolder(_pulled(location, connection)).fetch
    if is_remote(location):
        return _Web(location, connection, watch).fetch
    if not Path(location, ROOT_FILE).is_file():
        raise Unreachable(f"There is no Exchange at {location}: it has no {ROOT_FILE}.")
    return ExchangeFolder(Path(location)).fetch


def _pulled(location: str, connection: Connection) -> Path:
    """A registry holds an Exchange as one layer, so each build is fetched whole, once."""
    from cartex.oci.client import Client, ConnectionOptions
    from cartex.oci.pull import Remote
    from cartex.oci.reference import Reference

    at = Reference.parse(location)
    access = ConnectionOptions(
        connection.plain_http, Path(connection.ca_file) if connection.ca_file else None
    )
    builds = cache_folder() / "oci" / sha256_hex(location.encode())[:16]
    (builds / "kept").mkdir(parents=True, exist_ok=True)
    with Client(at.host, access) as client, locked(builds):
        remote = Remote(client, at)
        folder = builds / "kept" / bare(remote.digest)[:16]
        if not folder.is_dir():
            remote.save_exchange(folder, device_context())
            for older in set(folder.parent.iterdir()) - {folder}:
                shutil.rmtree(older, ignore_errors=True)
    return folder


class _Web:
    def __init__(self, base: str, connection: Connection, watch: Watch | None) -> None:
        from cartex.system import http

        self._base, self._watch = base, watch
        self._client = http.new_client(Path(connection.ca_file) if connection.ca_file else None)
        if variable := connection.token_env:
            token = os.environ.get(variable, "").strip()
            if not (token.isascii() and token.isprintable() and token):
                raise UsageError(f"{variable} must hold the token for {base}.")
            if base.startswith("http:") and urlsplit(base).hostname not in _LOOPBACK:
                raise UsageError(f"A token is not sent in the clear. Use https for {base}.")
            self._client.headers["Authorization"] = f"Bearer {token}"

    def fetch(self, path: str, most: int) -> bytes:
        from cartex.system import http

        url, fresh = self._base + quote(path), {"Cache-Control": "no-cache"}
        headers = fresh if path == ROOT_FILE else {}
        response = http.send(
            self._client, lambda: self._client.build_request("GET", url, headers=headers)
        )
        if (status := response.status_code) != 200:
            response.close()
            if status == 404 and path != ROOT_FILE:
                raise missing(path)
            advice = " If it is private, use `cartex source add --token-env`." * (
                status in (401, 403)
            )
            raise Unreachable(f"{url} answered {status}.{advice}")
        received = bytearray()
        try:
            for chunk in http.chunks(response, most):
                received += chunk
                if self._watch and path.startswith(ARTIFACTS):
                    self._watch(len(received), most)
        except http.TooLarge:
            raise changed(path) from None
        return bytes(received)
