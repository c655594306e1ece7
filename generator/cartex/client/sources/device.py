"""Load and save all that this device trusts, in two files in the user's config folder.

`sources.json` lists the sources, which are the addresses of Exchanges, each with the key that is
pinned for it. It also lists each publisher's accepted keys. `history.json` holds what the device
has learnt from each Exchange, whatever its address. Earlier versions of Cartex wrote only the first
file, and can still use it. The rules are in `cartex.core.exchange.trust_state`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from cartex.client.sources.locations import Connection, normalize_location
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, Unreachable, error, passes
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.history import ExchangeHistory
from cartex.core.exchange.trust_state import TrustState
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, KeyId
from cartex.system.context import ed25519_verify
from cartex.system.files import read_as, write_file
from cartex.system.folders import config_folder, locked

_SOURCES_FILE, _HISTORY_FILE = "sources.json", "history.json"


class PinnedSource(CamelModel):
    """An Exchange that this device has used, with its key and the newest build seen of it."""

    name: str | None = None
    """The name from `cartex source add`. A location that was only given with --from has none."""
    connection: Connection = Connection()
    anchor: Anchor


class SourcesFile(CamelModel):
    """The content of `sources.json` in the user's config folder."""

    schema_version: Literal["cartex.sources/1"] = "cartex.sources/1"
    sources: dict[str, PinnedSource] = {}
    """The sources, by their normalized locations."""
    publishers: dict[str, list[KeyId]] = {}
    """The keys that each publisher has been seen to use."""


class HistoryFile(CamelModel):
    """The content of `history.json` in the user's config folder."""

    schema_version: Literal["cartex.history/1"] = "cartex.history/1"
    exchanges: list[ExchangeHistory] = []
    publishers: dict[str, dict[KeyId, KeyId | None]] = {}
    """Each publisher's accepted keys, with the key that each was trusted through, if any."""


class Objections(NamedTuple):
    """What a device knows against a release."""

    revocations: list[Finding]
    """The revocations of its key, whatever their reason and date."""
    others: list[Finding]
    """Its withdrawal or takedown, and a key that is unexplained for its publisher."""


Update = Callable[["Device"], bool]
"""Changes a device's state, and returns whether it did. It may run again, on a fresher state."""


class Device:
    """The sources and the `TrustState` of this device. Change them only through `update`."""

    def __init__(self, sources: SourcesFile, history: HistoryFile) -> None:
        self.sources = dict(sources.sources)
        """The sources, by their normalized locations."""
        publishers = {
            name: dict.fromkeys(sources.publishers.get(name, ())) | history.publishers.get(name, {})
            for name in sorted({*sources.publishers, *history.publishers})
        }
        self.trust = TrustState(history.exchanges, publishers, ed25519_verify)
        self.trust.include_pins(source.anchor for source in self.sources.values())
        for source in self.sources.values():
            if source.name and (known := self.trust.history_of(source.anchor)):
                known.added = True
        self.on_save_failure: Callable[[Exception], None] | None = None
        """If this is set, it is told of a failure to save, which is then no error."""
        self._unsaved: list[Update] = []

    @classmethod
    def load(cls) -> "Device":
        """Read the state. It is empty if the files don't exist."""
        sources, history = config_folder() / _SOURCES_FILE, config_folder() / _HISTORY_FILE
        try:
            return cls(
                read_as(SourcesFile, sources) if sources.exists() else SourcesFile(),
                read_as(HistoryFile, history) if history.exists() else HistoryFile(),
            )
        except Refused as refusal:
            message = (
                "This file holds what the device trusts and distrusts. Repair it, or restore it "
                "from a backup. If you delete it, pinned keys, withdrawals or revocations are lost."
            )
            raise Refused(*refusal.findings, error("unreadable", message)) from None

    def update(self, change: Update, *, save: bool = True) -> None:
        """Make a change, and save it. With `save=False`, it is saved along with the next one."""
        if change(self):
            self._unsaved.append(change)
            if save:
                self.save()

    def save(self) -> None:
        """Write the changes that are not saved yet, if there are any.

        Another process may have learnt something meanwhile. So the files are read again under a
        lock, and the changes are repeated on that state.
        """
        changes, self._unsaved = self._unsaved, []
        if not changes:
            return
        try:
            config_folder().mkdir(parents=True, exist_ok=True)
            with locked(config_folder()):
                current = Device.load()
                for change in changes:
                    change(current)
                current._write()
        except (OSError, Unreachable) as problem:
            if self.on_save_failure is None:
                raise
            self.on_save_failure(problem)
        else:
            self.sources, self.trust = current.sources, current.trust

    def _write(self) -> None:
        """Write both files. The history goes first, so an interruption makes it forget nothing."""
        publishers = self.trust.publishers
        keyids = {name: sorted(keys) for name, keys in publishers.items()}
        history = HistoryFile(exchanges=self.trust.exchanges, publishers=publishers)
        _write_if_changed(config_folder() / _HISTORY_FILE, history)
        sources = SourcesFile(sources=self.sources, publishers=keyids)
        _write_if_changed(config_folder() / _SOURCES_FILE, sources)

    def objections(
        self, coordinate: Coordinate, digest: str, keyid: str, source: Anchor | None = None
    ) -> Objections:
        """Return all that this device knows against an installed release, as an audit reports it.

        `source` is the Exchange that a lock file gives. Nothing is fetched or remembered.
        """
        revocations = self.trust.revocation_findings(coordinate.publisher, keyid, None, source)
        others = self.trust.release_findings(coordinate, digest, source)
        if passes(revocations):
            try:
                self.trust.keys_to_remember(coordinate.publisher, keyid, source)
            except Refused as refusal:
                others += refusal.findings
        return Objections(
            [finding.within(str(coordinate)) for finding in revocations],
            [finding.within(str(coordinate)) for finding in others],
        )

    @property
    def named(self) -> dict[str, str]:
        """The location of each source that has a name, by that name."""
        return {source.name: location for location, source in self.sources.items() if source.name}

    def locate(self, name_or_location: str) -> str:
        """Return the normalized location that a source's name, a path or an address stands for.

        If a source and a folder have the same name, the source is meant. `./NAME` is the folder.
        """
        return self.named.get(name_or_location) or normalize_location(name_or_location)


def state_fingerprint() -> object:
    """Return a value that changes whenever a process saves this device's state."""
    paths = (config_folder() / name for name in (_SOURCES_FILE, _HISTORY_FILE))
    statuses = (path.stat() for path in paths if path.exists())
    return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses]


def _write_if_changed(path: Path, content: CamelModel) -> None:
    data = jsontext.pretty(content.to_json())
    if not path.exists() or path.read_bytes() != data:
        write_file(path.resolve(), data)  # It may be a link into the user's dotfiles.
