"""Find out which files a release really has, so that a receipt is never taken on trust.

A receipt in a skills folder may have come from anyone. The true receipts of a release are worked
out from its signed cartridge, in the cache or on an Exchange. When this device installs a release,
it also saves them in the user's state folder, since the cache may be emptied. This module writes
nothing to a project.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cartex.client.install.content import InstallContent, content_of
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin, SignedReceipts
from cartex.client.sources import cache
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.pinning import Sources
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError, Refused
from cartex.core.base.limits import LIMITS
from cartex.core.exchange.catalog import CatalogEntry
from cartex.core.parsing import jsontext
from cartex.core.verify import load_cartridge
from cartex.system.context import device_context
from cartex.system.files import read_as, write_file
from cartex.system.folders import state_folder
from cartex.system.git_remote import COMMIT_HASH

if TYPE_CHECKING:
    from cartex.client.install.git_reader import GitReader


def _record_path(pin: ReleasePin) -> Path:
    return state_folder() / "receipts" / f"{sha256_hex(jsontext.compact(list(pin)))}.json"


def _read_record(pin: ReleasePin) -> SignedReceipts | None:
    with suppress(CartexError):
        return read_as(SignedReceipts, _record_path(pin))
    return None


def record_content(content: InstallContent) -> None:
    """Save the true receipts of a release on this device, unless they are saved already."""
    if _read_record(content.pin) != content.signed:
        write_file(_record_path(content.pin), jsontext.compact(content.signed.to_json()))


class Evidence:
    """Looks up the true receipts of releases for one command, each of them once.

    Without `sources`, it contacts no Exchange. `source` is used instead of those in the lock file.
    Without `git`, it reads no repository.
    """

    def __init__(
        self,
        project: Project,
        sources: Sources | None = None,
        source: str | None = None,
        git: "GitReader | None" = None,
    ) -> None:
        self._project, self._sources, self._source, self._git = project, sources, source, git
        self._known: dict[ReleasePin, SignedReceipts | None] = {}
        self._added: dict[ReleasePin, InstallContent] = {}

    def add(self, content: InstallContent) -> None:
        """Take note of content that the caller has verified."""
        self._known[content.pin], self._added[content.pin] = content.signed, content

    def receipts(self, pin: ReleasePin, claims: Mapping[str, Receipt]) -> dict[str, Receipt] | None:
        """Return a release's true receipts for a folder with `claims`, or None if it isn't found."""
        if not self.is_known(pin):
            self._download(pin)
        return self.local_receipts(pin, claims)

    def local_receipts(
        self, pin: ReleasePin, claims: Mapping[str, Receipt]
    ) -> dict[str, Receipt] | None:
        """Do as `receipts` does, but contact no Exchange."""
        signed = self._known[pin] if self.is_known(pin) else None
        return signed.matching(claims) if signed else None

    def is_known(self, pin: ReleasePin) -> bool:
        """Return whether a release's true receipts can be found without contacting an Exchange."""
        if pin not in self._known:
            signed = _read_record(pin)
            if signed is None and (content := self.content(pin)):
                signed = content.signed
            self._known[pin] = signed
        return self._known[pin] is not None

    def content(self, pin: ReleasePin) -> InstallContent | None:
        """Return a release's whole content, if the caller has added it or the cache has it."""
        if pin in self._added:
            return self._added[pin]
        return self._from_cache(pin, pin.keyid) if pin.keyid else self._from_git(pin)

    def _from_git(self, pin: ReleasePin) -> InstallContent | None:
        """Look in the repository that the lock file names. The commit may be an earlier one."""
        entry = self._project.git_entries.get(pin.owner)
        if entry and self._git and COMMIT_HASH.fullmatch(pin.version):
            wanted = entry.model_copy(update={"commit": pin.version, "digest": pin.digest})
            with suppress(CartexError):
                return self._git.pinned(wanted, self._project.url_of(entry)).content
        return None

    def _from_cache(self, pin: ReleasePin, keyid: str) -> InstallContent | None:
        context = device_context().with_spare_keys(cache.read_key(keyid))
        for file_digest in self._candidate_files(pin):
            with suppress(Refused):
                verified, _ = load_cartridge(cache.read_artifact(file_digest) or b"", context)
                if (content := content_of(verified)).pin == pin:
                    return content
        return None

    def _candidate_files(self, pin: ReleasePin) -> Iterator[str]:
        if (entry := self._project.entries.get(pin.owner)) and entry.pin == pin:
            yield entry.file
        yield from self._cached_files.get(pin.digest, ())

    @cached_property
    def _cached_files(self) -> dict[str, list[str]]:
        """The digests of the cached files, by the digest of their content, which a receipt has."""
        files: dict[str, list[str]] = {}
        for file_digest in cache.artifact_digests():
            with suppress(Refused):
                artifact = read_artifact(cache.read_artifact(file_digest) or b"", LIMITS)
                files.setdefault(artifact.digest, []).append(file_digest)
        return files

    def fetch_content(self, pin: ReleasePin) -> InstallContent | None:
        """Do as `content` does, but ask the Exchanges for a release that this device lacks."""
        if content := self.content(pin):
            self.add(content)
        else:
            self._download(pin)
        return self._added.get(pin)

    def _download(self, pin: ReleasePin) -> None:
        for exchange, release in self.listings(pin):
            with suppress(CartexError):
                self.add(content_of(exchange.download(release).verified))
                return

    def listings(self, pin: ReleasePin) -> Iterator[tuple[OpenExchange, CatalogEntry]]:
        """Yield each of the project's and the device's sources that lists exactly this release."""
        for exchange in self._exchanges if pin.keyid else ():
            with suppress(CartexError):
                for release in exchange.versions(pin.publisher, pin.id):
                    listed = (release.version, release.digest, release.keyid)
                    if listed == (pin.version, pin.digest, pin.keyid):
                        yield exchange, release

    @cached_property
    def _exchanges(self) -> list[OpenExchange]:
        """The sources that can be opened. One that can't is simply no evidence."""
        if self._sources is None:
            return []
        project = self._project
        anchors = {project.source_of(entry): entry.exchange for entry in project.entries.values()}
        locations = (
            [self._source] if self._source else [*anchors, *self._sources.device.named.values()]
        )
        exchanges = []
        for location in dict.fromkeys(locations):
            with suppress(CartexError):
                exchanges.append(self._sources.open(location, expected=anchors.get(location)))
        return exchanges
