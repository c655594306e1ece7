"""Fetch an Exchange's files from its location: a folder, a web address or an OCI registry.

The caller must verify what is fetched. For a web address, this module may read a bearer token from
an environment variable. For an OCI registry, it keeps a copy of the Exchange in the user's cache
folder. The network libraries are imported only when a location needs them.
"""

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

ProgressCallback = Callable[[int, int], None]
"""A function that is called with the amount of work done so far, and the total amount."""
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


class Connection(CamelModel):
    """The settings for reaching a location. Only the user gives them, never a lock file."""

    token_env: str | None = None
    """The name of the environment variable that holds a bearer token."""
    ca_file: str | None = None
    plain_http: bool = False


def is_remote(location: str) -> bool:
    """Return whether a location is a web address or an OCI reference, rather than a folder."""
    return location.startswith(("http://", "https://", "oci://"))


def normalize_location(location: str) -> str:
    """Return the standard spelling of a location.

    Pinned keys are stored by location, so a second spelling would bypass the pin.
    """
    location = re.sub(r"(?i)^(https?|oci)://", lambda scheme: scheme[0].lower(), location)
    if location.startswith("oci://"):
        from cartex.oci.reference import Reference

        return f"oci://{Reference.parse(location)}".removesuffix(":latest")
    if not is_remote(location):
        path = url2pathname(urlsplit(location).path) if location.startswith("file:") else location
        return str(Path(path.removesuffix(ROOT_FILE)).resolve())
    try:
        parts = urlsplit(location)
        is_valid = parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("An Exchange's address needs a host, and may hold no password.")
    path = parts.path.removesuffix(ROOT_FILE).removesuffix("index.html").rstrip("/")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}/"


def make_fetcher(
    location: str, connection: Connection, on_progress: ProgressCallback | None = None
) -> Fetch:
    """Return a function that fetches files from the Exchange at a normalized location.

    `on_progress` is given byte counts while an artifact is downloaded from a web address.
    """
    if location.startswith("oci://"):
        return ExchangeFolder(_pull_into_cache(location, connection)).fetch
    if is_remote(location):
        return _WebFetcher(location, connection, on_progress).fetch
    if not Path(location, ROOT_FILE).is_file():
        raise Unreachable(f"There is no Exchange at {location}: it has no {ROOT_FILE}.")
    return ExchangeFolder(Path(location)).fetch


def _pull_into_cache(location: str, connection: Connection) -> Path:
    """Return the cache folder that holds the current build of an Exchange in an OCI registry.

    The registry stores an Exchange as one layer, so each build is downloaded whole, and only once.
    """
    from cartex.oci.client import Client, ConnectionOptions
    from cartex.oci.pull import RemoteImage
    from cartex.oci.reference import Reference

    reference = Reference.parse(location)
    ca_file = Path(connection.ca_file) if connection.ca_file else None
    options = ConnectionOptions(connection.plain_http, ca_file)
    builds = cache_folder() / "oci" / sha256_hex(location.encode())[:16]
    (builds / "kept").mkdir(parents=True, exist_ok=True)
    with Client(reference.host, options) as client, locked(builds):
        remote = RemoteImage(client, reference)
        folder = builds / "kept" / bare(remote.digest)[:16]
        if not folder.is_dir():
            remote.save_exchange(folder, device_context())
            for older in set(folder.parent.iterdir()) - {folder}:
                shutil.rmtree(older, ignore_errors=True)
    return folder


class _WebFetcher:
    """Fetches an Exchange's files over HTTP or HTTPS."""

    def __init__(
        self, base_url: str, connection: Connection, on_progress: ProgressCallback | None
    ) -> None:
        from cartex.system import http

        self._base_url = base_url
        self._on_progress = on_progress
        self._client = http.new_client(Path(connection.ca_file) if connection.ca_file else None)
        if variable := connection.token_env:
            token = os.environ.get(variable, "").strip()
            if not (token.isascii() and token.isprintable() and token):
                raise UsageError(f"{variable} must hold the token for {base_url}.")
            if base_url.startswith("http:") and urlsplit(base_url).hostname not in _LOOPBACK_HOSTS:
                raise UsageError(
                    f"Cartex won't send a token in the clear. Use https for {base_url}."
                )
            self._client.headers["Authorization"] = f"Bearer {token}"

    def fetch(self, path: str, max_bytes: int) -> bytes:
        """Download one file. Raise `Refused` if it is missing, or longer than `max_bytes`."""
        from cartex.system import http

        url = self._base_url + quote(path)
        headers = {"Cache-Control": "no-cache"} if path == ROOT_FILE else {}
        response = http.send(
            self._client, lambda: self._client.build_request("GET", url, headers=headers)
        )
        if (status := response.status_code) != 200:
            response.close()
            if status == 404 and path != ROOT_FILE:
                raise missing(path)
            message = f"{url} answered {status}."
            if status in (401, 403):
                message += " If it is private, use `cartex source add --token-env`."
            raise Unreachable(message)
        received = bytearray()
        try:
            for chunk in http.chunks(response, max_bytes):
                received += chunk
                if self._on_progress and path.startswith(ARTIFACTS):
                    self._on_progress(len(received), max_bytes)
        except http.TooLarge:
            raise changed(path) from None
        return bytes(received)
