"""List a project's installed cartridges, for `cartex list` and as the first step of an audit.

A cartridge is a signed file of skills. The list joins what the lock file and the receipts claim.
This module writes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock_file.lock import AnyEntry
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.reports import Reportable


@dataclass(frozen=True)
class InstalledCartridge(Reportable):
    """One cartridge in one skills folder, as its receipts or else the lock file describe it."""

    publisher: str
    id: str
    version: str
    digest: str
    keyid: str | None
    """None means that it is unsigned. `version` is then its commit, and `publisher` "unsigned"."""
    path: str
    """The skills folder."""
    source: str | None
    """Its source in the lock file, or None if it is not locked, as when it came from a file."""
    skills: list[str]
    """The names of its skills. There are none if it is in the lock file, but not installed."""
    confirmed: bool
    """Whether its receipts were compared with the signed cartridge, and agree with it."""

    @property
    def pin(self) -> ReleasePin:
        """The release, which prints as PUBLISHER/ID@VERSION."""
        return ReleasePin(self.publisher, self.id, self.version, self.digest, self.keyid)


class ClaimedCartridge(NamedTuple):
    """What a project claims about one release in one skills folder."""

    folder: Path
    pin: ReleasePin
    entry: AnyEntry | None
    """The lock entry that has this cartridge in this folder. It may pin another release."""
    claims: dict[str, Receipt]
    """The receipts that name the release, by skill name."""

    def false_receipts(self, signed: dict[str, Receipt]) -> Iterator[Finding]:
        """Yield an error for each receipt that the signed cartridge doesn't bear out."""
        for name, claim in self.claims.items():
            if name not in signed:
                message = f"Its receipt names {self.pin}, which has no such skill. Don't use it."
                yield error("receipt-false", message, str(self.folder / name))
            elif claim != signed[name]:
                advice = "Run `cartex install`." if self.entry else "Install it again."
                message = f"Its receipt lists other files than were signed. {advice}"
                yield error("receipt-false", message, str(self.folder / name))

    def described(self, signed: dict[str, Receipt] | None) -> InstalledCartridge:
        """Describe the cartridge, without any skill that the signed cartridge lacks."""
        return InstalledCartridge(
            **self.pin._asdict(),
            path=str(self.folder),
            source=self.entry.source if self.entry else None,
            skills=[name for name in self.claims if signed is None or name in signed],
            confirmed=signed is not None and not any(self.false_receipts(signed)),
        )


def claimed_cartridges(
    project: Project, folders: list[Path], failures: list[Failure]
) -> Iterator[ClaimedCartridge]:
    """Yield what is installed or locked in `folders`, or in all the project's if none is given.

    Whatever can't be read is added to `failures`.
    """
    failures += project.interruptions() + project.lock_failures()
    locked: dict[Path, dict[str, AnyEntry]] = {}
    for owner, entry in project.all_entries.items():
        for path in project.folders_of(entry):
            locked.setdefault(path, {})[owner] = entry
    for path in folders or project.known_folders():
        folder = None
        with recording_failure(path, failures):
            folder = project.skills_folder(path)
        if folder is None:
            continue
        failures += folder.failures
        entries = locked.get(path, {})
        by_pin: dict[ReleasePin, dict[str, Receipt]] = {
            entry.pin: {} for owner, entry in entries.items() if owner not in folder.claims_by_owner
        }
        for name, claim in folder.claims.items():
            by_pin.setdefault(claim.pin, {})[name] = claim
        for pin, claims in sorted(by_pin.items(), key=lambda item: item[0][:4]):
            yield ClaimedCartridge(path, pin, entries.get(pin.owner), claims)


class ListResult(NamedTuple):
    """The cartridges of a project, and the entries that are malformed or false."""

    cartridges: list[InstalledCartridge]
    failures: list[Failure]


def installed(project: Project, folders: list[Path]) -> ListResult:
    """List the cartridges, and check their receipts against what this device has. No network."""
    evidence, result = Evidence(project), ListResult([], [])
    for item in claimed_cartridges(project, folders, result.failures):
        signed = evidence.local_receipts(item.pin, item.claims) if item.claims else None
        result.cartridges.append(item.described(signed))
        if signed is not None and (findings := list(item.false_receipts(signed))):
            result.failures.append(Failure(item.pin.owner, Refused(*findings)))
    return result
