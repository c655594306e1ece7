"""List the copies of releases that a project holds, and compare each with what was signed.

A lock file and a receipt are only claims, so files are compared with the signed cartridge. This
module reads a project and the cache, and may contact Exchanges. It writes nothing to a project.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from cartex.client.install.comparison import compare_skill
from cartex.client.install.content import InstallContent
from cartex.client.install.failures import Failure
from cartex.client.install.listing import ClaimedCartridge, claimed_cartridges
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.core.artifacts.cartridge.origin import Origin
from cartex.system.git_remote import without_login

FileState = Literal["intact", "changed", "unchecked", "not-installed"]


class FileCheck(NamedTuple):
    """How a copy's files compare with those of its release."""

    state: FileState
    changed: list[str]
    """The files that were edited, added or removed, as SKILL/PATH."""
    leftovers: list[str]
    """What running a skill left in it, such as `node_modules`, which can't be checked."""


def claimed_copies(
    project: Project, folders: list[Path], failures: list[Failure]
) -> Iterator[ClaimedCartridge]:
    """Yield what is installed in `folders`, and also each locked release that is not."""
    for item in claimed_cartridges(project, folders, failures):
        yield item
        if item.entry and item.entry.pin != item.pin:
            yield item._replace(pin=item.entry.pin, claims={})


def upstream_of(project: Project, pin: ReleasePin, content: InstallContent | None) -> Origin | None:
    """Return the commit that a release was republished from, or that unsigned content is from."""
    if entry := project.git_entries.get(pin.owner):
        return Origin(without_login(entry.source), entry.path, pin.version)
    return content.upstream() if content else None


def check_files(folder: Path, signed: dict[str, Receipt]) -> FileCheck:
    """Compare the skills in a skills folder with a release's true receipts."""
    changed, leftovers = [], []
    for name, receipt in signed.items():
        if (folder / name).is_symlink() or not (folder / name).is_dir():
            changed.append(f"{name}/")
            continue
        found = compare_skill(receipt, folder / name)
        changed += [f"{name}/{path}" for path in (*found.edited, *found.added, *found.missing)]
        leftovers += [f"{name}/{path}" for path in found.leftovers]
    return FileCheck("changed" if changed else "intact", changed, leftovers)


def check_copy(item: ClaimedCartridge, signed: dict[str, Receipt] | None) -> FileCheck:
    """Compare a copy with its release's true receipts, which are None if it was not found."""
    names = [*item.claims, *(signed or ())] if item.claims else []
    if not any(os.path.lexists(item.folder / name) for name in names):
        return FileCheck("not-installed", [], [])
    if signed is None:
        return FileCheck("unchecked", [], [])
    check = check_files(item.folder, signed)
    unsigned = [f"{name}/" for name in item.claims if name not in signed]
    return check._replace(state="changed", changed=check.changed + unsigned) if unsigned else check
