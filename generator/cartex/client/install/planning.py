"""Work out a change to one skills folder, keeping the files that the user edited or added.

A file may be replaced or removed only if it equals the file of a signed release that the folder's
receipt names. The receipt's own list of files is never used for that, as it could be forged. This
module only reads. The `Replacement`s that it returns write to a transaction's temporary folder.
"""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from cartex.client.install.comparison import SkillDifferences, compare_skill
from cartex.client.install.content import InstallContent
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.client.install.skills_folder import RECORDS_FOLDER, SkillsFolder
from cartex.client.install.transaction import Replacement, fingerprint
from cartex.core.artifacts.cartridge.skills import clash
from cartex.core.base.findings import (
    Finding,
    Refused,
    Unreachable,
    error,
    info,
    refuse_errors,
    warning,
)
from cartex.core.base.messages import listing
from cartex.core.parsing.paths import collisions, fold

TrueReceipts = Callable[[ReleasePin], dict[str, Receipt] | None]
"""Returns a release's receipts as its signed content gives them, or None if that can't be found."""


@dataclass
class FolderPlan:
    """A change to one skills folder. It must not be carried out if it has `failures`."""

    receipts: dict[str, Receipt]
    """The folder's receipts after the change."""
    replacements: list[Replacement] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    """Each is named after the PUBLISHER/ID whose change can't be made."""


def plan_folder(
    folder: SkillsFolder, changes: Mapping[str, InstallContent | None], true_receipts: TrueReceipts
) -> FolderPlan:
    """Plan `changes`, which maps a PUBLISHER/ID to its new content, or to None to remove it."""
    _require_writable(folder.path)
    planner = _FolderPlanner(folder, changes, true_receipts)
    plan, incoming = planner.plan, planner.incoming_skills()
    outgoing = {name for name, claim in folder.claims.items() if claim.owner in changes}
    for name in sorted(incoming.keys() | outgoing):
        content = incoming.get(name)
        owner = content.pin.owner if content else folder.claims[name].owner
        with recording_failure(owner, plan.failures):
            planner.plan_skill(name, content)
    if plan.receipts != folder.claims:
        plan.replacements.append(receipts_replacement(folder, plan.receipts))
    return plan


def receipts_replacement(folder: SkillsFolder, receipts: dict[str, Receipt]) -> Replacement:
    """Return the step that gives a skills folder these receipts."""
    data = folder.serialize(receipts)
    return Replacement(
        folder.receipts_path,
        folder.receipts_fingerprint,
        lambda path: path.write_bytes(data),
        folder.path / RECORDS_FOLDER,
    )


def _require_writable(path: Path) -> None:
    """Fail now, for this folder alone, if writing to it would fail and stop the whole change."""
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise Unreachable(f"Can't install in {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise Unreachable(f"Can't install in {path}: you may not write to {nearest}.")


class _FolderPlanner:
    """Fills in a `FolderPlan`, one skill at a time."""

    def __init__(
        self,
        folder: SkillsFolder,
        changes: Mapping[str, InstallContent | None],
        true_receipts: TrueReceipts,
    ) -> None:
        self.folder, self.changes, self.true_receipts = folder, changes, true_receipts
        self.plan = FolderPlan(dict(folder.claims))
        self.names = set(os.listdir(folder.path)) if folder.path.is_dir() else set()
        self.folded_names = {fold(name): name for name in self.names}

    def incoming_skills(self) -> dict[str, InstallContent]:
        """Return the content for each skill name. Of two with one name, the installed one wins."""
        claimed = self.folder.claims_by_owner
        wanted = [
            (name, content)
            for content in filter(None, self.changes.values())
            for name in content.receipts
        ]
        wanted.sort(key=lambda item: item[0] not in claimed.get(item[1].pin.owner, ()))
        winners: dict[str, tuple[str, InstallContent]] = {}
        for name, content in wanted:
            _, winner = winners.setdefault(fold(name), (name, content))
            if winner is not content:
                refusal = _name_taken(winner.pin.owner, self.folder.path / name)
                self.plan.failures.append(Failure(content.pin.owner, refusal))
        return dict(winners.values())

    def plan_skill(self, name: str, content: InstallContent | None) -> None:
        """Plan to install one skill from `content`, or to remove it if that is None."""
        path, new = self.folder.path / name, content.receipts[name] if content else None
        if new:
            self.plan.receipts[name] = new
        else:
            del self.plan.receipts[name]
        before, user_files = None, []
        if name in self.names:
            if (old := self._installed_receipt(name, new)) is None:
                message = "Its receipt was false, and is removed. The folder is left as it is."
                self.plan.findings.append(warning("receipt-false", message, str(path)))
                return
            before, differences = fingerprint(path), compare_skill(old, path)
            user_files = self._user_files(path, old, new, differences)
            if new == old and not differences.needs_repair:
                return
        elif new is None:
            return
        elif other := self.folded_names.get(fold(name)):
            raise Refused(clash(str(self.folder.path / other), name))
        write = partial(_write_skill, path, user_files, content) if new or user_files else None
        self.plan.replacements.append(
            Replacement(path, before, write, self.folder.path / RECORDS_FOLDER)
        )

    def _installed_receipt(self, name: str, new: Receipt | None) -> Receipt | None:
        """Return the true receipt of an existing skill, or raise `Refused` if it must stay as it is.

        Return None if the claimed release has no such skill, and nothing is to take its place.
        """
        path, claim = self.folder.path / name, self.folder.claims.get(name)
        message = "Cartex didn't install this, and won't write over it. Move it away first."
        not_ours = Refused(error("output-exists", message, str(path)))
        if path.is_symlink() or not path.is_dir() or not (claim or name in self.folder.malformed):
            raise not_ours
        if claim and claim.owner not in self.changes:
            raise _name_taken(claim.owner, path)
        signed = self.true_receipts(claim.pin) if claim else {}
        if signed and name in signed:
            return signed[name]
        if new:  # If the files are the new release's already, only the receipt needs replacing.
            differences = compare_skill(new, path)
            if not differences.edited and not differences.added:
                return new
        if claim and signed is None:
            message = (
                f"Its receipt names {claim.pin}, but Cartex can't find that release to check which "
                "files it wrote. Move the folder away or delete it, then try again."
            )
            raise Refused(error("install-unchecked", message, str(path)))
        if new:
            raise not_ours
        return None

    def _user_files(
        self, path: Path, old: Receipt, new: Receipt | None, differences: SkillDifferences
    ) -> list[str]:
        """Return the user's files that are to be kept. Raise `Refused` if the publisher's conflict."""
        conflicts, changed = [], differences.to_keep
        if new and changed:
            against_new = compare_skill(new, path)
            differs_from_new = {*against_new.to_keep, *against_new.generated}
            changed = [name for name in changed if name in differs_from_new]
            added = {name for name in changed if name not in old.files}
            conflicts = [
                name
                for name in changed
                if name in old.files
                and (name not in new.files or new.files[name].digest != old.files[name].digest)
            ]
            for first, second in collisions([*new.files, *sorted(added)]):
                conflicts.append(second if second in added else first)
        message = "You changed this, and so did the publisher. Move your copy away, then try again."
        refuse_errors(error("local-edits", message, str(path / name)) for name in conflicts)
        message = "Cartex can't keep a socket, a pipe or a device. Move it away, then try again."
        refuse_errors(
            error("not-a-file", message, str(path / name))
            for name in changed
            if not ((path / name).is_symlink() or (path / name).is_file())
        )
        kept = set(changed)
        if own := [name for name in differences.edited + differences.added if name in kept]:
            message = f"Kept your own changes: {listing(own)}."
            self.plan.findings.append(warning("local-edits", message, str(path)))
        if differences.leftovers and new != old:
            message = f"Kept what running the skill left: {listing(list(differences.leftovers))}."
            self.plan.findings.append(info("install-leftovers", message, str(path)))
        if new and old.keyid != new.keyid:
            message = f"It was signed by {old.keyid} before."
            self.plan.findings.append(warning("signer-changed", message, str(path)))
        return changed


def _name_taken(owner: str, path: Path) -> Refused:
    message = f"{owner} has a skill of this name here. Uninstall it, or use another folder."
    return Refused(error("name-collision", message, str(path)))


def _write_skill(
    current: Path, user_files: list[str], content: InstallContent | None, staged: Path
) -> None:
    """Fill `staged` with the skill's files, and the user's own from `current`."""
    staged.mkdir()
    kept = set(user_files)
    for name, file in content.receipts[current.name].files.items() if content else ():
        if content and name not in kept:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).touch(0o777 if file.executable else 0o666, exist_ok=False)
            (staged / name).write_bytes(content.readers[f"{current.name}/{name}"]())
    # These go last, so that nothing is written through a link among them.
    for name in user_files:
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(current / name, staged / name, follow_symlinks=False)
