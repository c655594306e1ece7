"""Report how an installed skill's folder differs from its signed files, for `audit`.

This module reads the skill's files and asks git about them. It writes nothing.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cartex.client.install import git_effects
from cartex.client.install.comparison import SkillDifferences, compare_skill
from cartex.client.install.receipts import Receipt
from cartex.core.base.findings import Finding, error, info, warning
from cartex.core.base.messages import count, listing


class SkillAudit(NamedTuple):
    """What was found in one skill's folder."""

    findings: list[Finding]
    has_leftovers: bool = False
    """Whether it holds something like `node_modules`, whose content can't be checked."""


def audit_skill(receipt: Receipt, folder: Path) -> SkillAudit:
    """Compare a skill's folder with its true receipt."""
    if folder.is_symlink() or not folder.is_dir():
        gone = error("install-differs", "It is gone, or is not a folder.", str(folder))
        return SkillAudit([gone, *git_effects.link_as_text_warnings(folder)])
    differences = compare_skill(receipt, folder)
    findings = [
        *_edits(differences, folder),
        *_conversions(differences, folder),
        *_leftovers(differences, folder),
    ]
    return SkillAudit(findings, bool(differences.leftovers))


def _edits(differences: SkillDifferences, folder: Path) -> Iterator[Finding]:
    causes = git_effects.why_rewritten(folder, differences.edited)
    causes |= git_effects.why_missing(folder, differences.missing)
    for names, message in (
        (differences.edited, "It changed since it was installed."),
        (differences.added, "It is not in the signed cartridge."),
        (differences.missing, "It is gone."),
    ):
        for name in names:
            explained = f"{message} {causes[name]}" if name in causes else message
            yield error("install-differs", explained, str(folder / name))


def _conversions(differences: SkillDifferences, folder: Path) -> Iterator[Finding]:
    if differences.converted:
        message = (
            f"Only the line endings differ in {count(len(differences.converted), 'file')}, as "
            "git's core.autocrlf or an `eol` or `text` attribute makes them."
        )
        if scripts := differences.converted_scripts:
            message += (
                f" That can change what {listing(scripts)} does. Give the folder `-text` in "
                ".gitattributes, and install it again."
            )
        yield (warning if scripts else info)("checkout-converted", message, str(folder))
    message = (
        "Its executable bit changed, which git doesn't record where core.fileMode is false. "
        "Installing it again restores it."
    )
    for name in differences.mode_changed:
        yield warning("install-differs", message, str(folder / name))


def _leftovers(differences: SkillDifferences, folder: Path) -> Iterator[Finding]:
    """Yield one finding for each leftover. One that is committed may be anyone's, and so fails."""
    tracked = git_effects.tracked_files(folder) if differences.leftovers else set()
    for path, leftover in differences.leftovers.items():
        size = f" ({count(len(leftover.files), 'file')})" if path.endswith("/") else ""
        message = f"It looks like {leftover.kind}{size}, left by running the skill."
        if tracked.isdisjoint(leftover.files):
            message += " It is not signed, and was not checked."
            yield warning("install-leftovers", message, str(folder / path))
        else:
            message += (
                " But it is not signed, and git tracks it. Take it out of git, and delete it."
            )
            yield error("install-differs", message, str(folder / path))
