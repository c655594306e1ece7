"""Fetch an Exchange's files from its location: a folder, a web address or an OCI registry.

The caller must verify what is fetched. For a web address, this module may send credentials, through
`system.web_login`. For an OCI registry, it may keep a copy of the Exchange in the user's cache
folder. The network libraries are imported only when a location needs them.
"""

import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from cartex.client.sources import cache
from cartex.core.base.digests import bare, sha256_hex
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.exchange.merkle import changed, missing
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE
from cartex.core.parsing.models import CamelModel
from cartex.core.reports import Integrity
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import cache_folder, locked

ProgressCallback = Callable[[int, int], None]
"""A function that is called with the amount of work done so far, and the total amount."""


class Connection(CamelModel):
    """The settings for reaching a location. Only the user gives them, never a lock file."""

    token_env: str | None = None
    """The name of the environment variable that holds a bearer token, or USER:PASSWORD."""
    ca_file: str | None = None
    plain_http: bool = False


def is_remote(location: str) -> bool:
    """Return whether a location is a web address or an OCI reference, rather than a folder."""
    return location.lower().startswith(("http://", "https://", "oci://"))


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
        raise UsageError(
            "An Exchange's address needs a host, and may hold no password. "
            "Put a login in ~/.netrc, or use `cartex source add --token-env`."
        )
    path = parts.path.removesuffix(ROOT_FILE).removesuffix("index.html").rstrip("/")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}/"


class Fetcher(ABC):
    """Fetches the files of the Exchange at one location."""

    @abstractmethod
    def fetch(self, path: str, max_bytes: int, /) -> bytes:
        """Return a file. Raise `Refused` if it is missing, or longer than `max_bytes`."""

    def repair(self) -> bool:
        """Replace the cached copy of the Exchange if it is damaged, and return whether it was."""
        return False

    def expect_all_files(self) -> None:  # noqa: B027 (Most fetchers have nothing to prepare.)
        """Prepare for a caller that will fetch every file."""


def make_fetcher(
    location: str, connection: Connection, on_progress: ProgressCallback | None = None
) -> Fetcher:
    """Return the fetcher for the Exchange at a normalized location.

    `on_progress` is given byte counts while an artifact is downloaded from a web address.
    """
    if location.startswith("oci://"):
        return _OciFetcher(location, connection)
    if is_remote(location):
        return _WebFetcher(location, connection, on_progress)
    if not Path(location, ROOT_FILE).is_file():
        raise Unreachable(f"There is no Exchange at {location}: it has no {ROOT_FILE}.")
    return _FolderFetcher(Path(location))


class _FolderFetcher(ExchangeFolder, Fetcher):
    """Reads an Exchange's files from a local folder."""


class _OciFetcher(Fetcher):
    """Fetches the files of an Exchange in an OCI registry, which stores them as one archive.

    It downloads only the parts of the archive that hold the wanted files. If the archive has no
    index, or the registry sends no parts, it keeps a whole copy in the user's cache folder.
    """

    def __init__(self, location: str, connection: Connection) -> None:
        from cartex.oci.client import Client, ConnectionOptions
        from cartex.oci.pull import RemoteImage
        from cartex.oci.reference import Reference

        reference = Reference.parse(location)
        ca_file = Path(connection.ca_file) if connection.ca_file else None
        client = Client(reference.host, ConnectionOptions(connection.plain_http, ca_file))
        weakref.finalize(self, client.close)
        self._look_up = partial(RemoteImage, client, reference)
        self._remote = self._look_up()
        self._builds = cache_folder() / "oci" / sha256_hex(location.encode())[:16]
        self._single_files = None if self._copy.path.is_dir() else self._remote.single_files()
        if self._single_files is None:
            self.expect_all_files()

    @property
    def _copy(self) -> ExchangeFolder:
        """The place in the cache for a whole copy of this build."""
        return ExchangeFolder(self._builds / "kept" / bare(self._remote.digest)[:16])

    def fetch(self, path: str, max_bytes: int) -> bytes:
        """Return a file. One that can't be read from the cached copy counts as missing."""
        from cartex.oci.failures import RangesUnsupported

        if single_files := self._single_files:
            try:
                return single_files.fetch(path, max_bytes)
            except RangesUnsupported:
                self.expect_all_files()
        try:
            return self._copy.fetch(path, max_bytes)
        except OSError:
            raise missing(path) from None

    def repair(self) -> bool:
        """Download the Exchange again if its cached copy is damaged, and return whether it was.

        The copy is also gone if another process has replaced it with a newer build.
        """
        if self._single_files:
            return False
        with suppress(OSError):
            if self._copy.verify(device_context()).integrity is Integrity.INTACT:
                return False
        self._remote = self._look_up()
        self._pull(is_damaged=True)
        return True

    def expect_all_files(self) -> None:
        """Download the whole archive, unless the cache has this build, and read from that copy."""
        self._pull(is_damaged=False)
        self._single_files = None

    def _pull(self, *, is_damaged: bool) -> None:
        folder = self._copy.path
        cache.make_folder(folder.parent)
        with locked(self._builds):
            if is_damaged or not folder.is_dir():
                cache.discard(folder)
                self._remote.save_exchange(folder, device_context())
                for older in set(folder.parent.iterdir()) - {folder}:
                    cache.discard(older)


class _WebFetcher(Fetcher):
    """Fetches an Exchange's files over HTTP or HTTPS."""

    def __init__(
        self, base_url: str, connection: Connection, on_progress: ProgressCallback | None
    ) -> None:
        from cartex.system import http, web_login

        self._base_url = base_url
        self._on_progress = on_progress
        client = http.new_client(Path(connection.ca_file) if connection.ca_file else None)
        self._login = web_login.WebLogin(client, base_url, connection.token_env)

    def fetch(self, path: str, max_bytes: int) -> bytes:
        """Download one file. Raise `Refused` if it is missing, or longer than `max_bytes`."""
        from cartex.system import http

        headers = {"Cache-Control": "no-cache"} if path == ROOT_FILE else {}
        response = self._login.get(quote(path), headers)
        if (status := response.status_code) != 200:
            response.close()
            # An object store answers 403, in XML, for a missing file in a bucket that can't be listed.
            is_hidden = status == 403 and "xml" in response.headers.get("Content-Type", "")
            if (status == 404 or is_hidden) and path != ROOT_FILE:
                raise missing(path)
            advice = f" {self._login.advice(response)}" if status in (401, 403) else ""
            raise Unreachable(f"{self._base_url}{quote(path)} answered {status}.{advice}")
        received = bytearray()
        try:
            for chunk in http.chunks(response, max_bytes):
                received += chunk
                if self._on_progress and path.startswith(ARTIFACTS):
                    self._on_progress(len(received), max_bytes)
        except http.TooLarge:
            raise changed(path) from None
        return bytes(received)
