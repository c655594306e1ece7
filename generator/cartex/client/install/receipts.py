"""Define receipts, which list the files of an installed skill, and compare a skill with one.

A receipt that was read from a skills folder is only a claim: `evidence` finds the true one. This
module reads an installed skill's files, never follows a link among them, and writes nothing.
"""

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.parsing.models import CamelModel, Digest, KeyId
from cartex.system.files import entries_under, file_digest

_GENERATED_FILE = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|__pycache__/[^/]+\.pyc)")


class ReleasePin(NamedTuple):
    """The name, content and key of one release, as a receipt or a lock entry states them."""

    publisher: str
    id: str
    version: str
    digest: str
    keyid: str

    @property
    def owner(self) -> str:
        """The cartridge's name without a version, as PUBLISHER/ID."""
        return f"{self.publisher}/{self.id}"

    @property
    def coordinate(self) -> Coordinate:
        """The full name of the release, with its version."""
        return Coordinate(CARTRIDGE.name, self.publisher, self.id, self.version)

    def __str__(self) -> str:
        return f"{self.owner}@{self.version}"


class InstalledFile(CamelModel):
    """The digest and executable bit that a file had when it was installed."""

    digest: Digest
    executable: bool = False


class Receipt(CamelModel):
    """The files of one installed skill, and the release of the cartridge that it came from."""

    publisher: str
    id: str
    version: str
    digest: Digest
    keyid: KeyId
    files: dict[str, InstalledFile]

    @property
    def pin(self) -> ReleasePin:
        """The release that the skill came from."""
        return ReleasePin(self.publisher, self.id, self.version, self.digest, self.keyid)

    @property
    def owner(self) -> str:
        """The PUBLISHER/ID of the cartridge that the skill came from."""
        return self.pin.owner


class Receipts(CamelModel):
    """The content of `.cartex/installed.json` in a skills folder: a receipt for each skill, by name."""

    schema_version: Literal["cartex.installed/1"] = "cartex.installed/1"
    skills: dict[str, Receipt] = {}


@dataclass
class SkillDifferences:
    """The files in which a skill's folder differs from a receipt."""

    edited: list[str] = field(default_factory=list)
    """They have other content, or are no longer regular files."""
    added: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    mode_changed: list[str] = field(default_factory=list)
    """They have the right content, but their executable bit has changed."""
    generated: list[str] = field(default_factory=list)
    """Python or a file browser made them. They don't count as added."""


def compare_skill(receipt: Receipt, skill_folder: Path) -> SkillDifferences:
    """Return how the files in `skill_folder` differ from those that `receipt` lists."""
    differences = SkillDifferences()
    present = dict(entries_under(skill_folder))
    for name, entry in sorted(present.items()):
        mode = entry.stat(follow_symlinks=False).st_mode
        if (file := receipt.files.get(name)) is None:
            is_generated = stat.S_ISREG(mode) and _GENERATED_FILE.fullmatch(name)
            (differences.generated if is_generated else differences.added).append(name)
        elif not stat.S_ISREG(mode) or file_digest(entry.path) != file.digest:
            differences.edited.append(name)
        elif os.name == "posix" and bool(mode & stat.S_IXUSR) != file.executable:
            differences.mode_changed.append(name)
    differences.missing = [name for name in receipt.files if name not in present]
    return differences
