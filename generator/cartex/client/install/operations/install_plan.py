"""Hold what a command is about to install or remove, so that it can be shown before it is done.

Making an `InstallPlan` changes nothing in the project. Only `carry_out` does.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from cartex.client.install import changes
from cartex.client.install.changes import OwnerChange, ProjectPlan
from cartex.client.install.content import InstallContent
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure
from cartex.client.install.lock_file.lock import AnyEntry
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.project import Project
from cartex.client.sources import cache
from cartex.client.sources.obtain import Obtained, Obtainer
from cartex.core.base.findings import Finding, Unreachable, UsageError

NO_FOLDER_MESSAGE = "Say where to install: --host NAME, or --dir DIR."


@dataclass(frozen=True, slots=True)
class Incoming:
    """Content that has passed every check, and the skills folders that it is to be installed in."""

    content: InstallContent
    folders: list[Path]
    origin: str
    """The path of the file, or the location of the Exchange or repository, that it came from."""
    notes: list[Finding]
    """What the user should be told about it."""
    entry: AnyEntry | None = None
    """Its entry in the lock file. A cartridge from a file has none."""
    obtained: Obtained | None = None
    """The verified cartridge, or None if the content is unsigned."""

    @property
    def owner(self) -> str:
        """Its name without a version, as PUBLISHER/ID."""
        return self.content.pin.owner


@dataclass
class InstallPlan:
    """What a command will do, and what it can't. Fill it in, and then call `settled`."""

    incoming: dict[str, Incoming] = field(default_factory=dict)
    """What is to be installed, by PUBLISHER/ID."""
    wanted: dict[str, OwnerChange] = field(default_factory=dict)
    """Every change that was asked for, by PUBLISHER/ID."""
    findings: list[Finding] = field(default_factory=list)
    """Warnings and notes for the user."""
    failures: list[Failure] = field(default_factory=list)
    dropped: list[CartridgeInFolder] = field(default_factory=list)
    """What is to be removed because it has left the lock file."""
    planned: ProjectPlan = field(default_factory=lambda: ProjectPlan({}))
    """The changes that can be made."""

    def add(self, item: Incoming, *, locks: bool = False, names_unlocked: bool = False) -> None:
        """Add content, and with `locks` its lock entry. Raise `UsageError` if its name is taken."""
        first, second = self.incoming.get(item.owner, item).content.pin, item.content.pin
        if first.digest != second.digest:
            raise UsageError(f"{first} and {second} share a name. Give one of them.")
        self.incoming[item.owner] = item
        earlier = self.wanted[item.owner].folders if item.owner in self.wanted else {}
        folders = {**earlier, **dict.fromkeys(item.folders, item.content)}
        entry = item.entry if locks else None
        self.wanted[item.owner] = OwnerChange(item.owner, folders, locks, entry, names_unlocked)

    def settled(self, project: Project, evidence: Evidence) -> Self:
        """Return the plan with only the changes that can be made, and a failure for each other."""
        planned = changes.plan(project, self.wanted.values(), evidence)
        return replace(
            self,
            incoming={
                name: item for name, item in self.incoming.items() if name in planned.changes
            },
            findings=self.findings + changes.warnings(project, planned),
            failures=self.failures + planned.failures,
            planned=planned,
        )


def carry_out(project: Project, plan: InstallPlan, obtainer: Obtainer | None) -> list[Finding]:
    """Make the changes of a settled plan, all or none. Return any warnings that the plan lacks."""
    if obtainer and plan.planned.changes:
        obtainer.remember_keys()
    findings = changes.commit(project, plan.planned)
    for item in plan.incoming.values():
        if item.obtained and not item.entry:  # An audit applies the policies to this copy.
            with suppress(OSError, Unreachable):
                cache.store_artifact(item.obtained.data)
    return findings
