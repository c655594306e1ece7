"""Define receipts, which record the files that Cartex installed in a skills folder.

Cartex replaces or removes only files that a receipt lists. This module reads an installed skill's
files to compare them with its receipt. It writes nothing.
"""

import re
from pathlib import Path
from typing import Literal

from cartex.core.base.digests import digest_of
from cartex.core.parsing.models import CamelModel, Digest, KeyId
from cartex.system.files import files_under

_GENERATED_FILE = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|__pycache__/[^/]+\.pyc)")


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
    def owner(self) -> str:
        """The PUBLISHER/ID of the cartridge that the skill came from."""
        return f"{self.publisher}/{self.id}"

    def edited_files(self, skill_folder: Path) -> list[str]:
        """Return the installed files that have other content, or are no longer regular files.

        A file that was deleted is not included.
        """
        present = set(files_under(skill_folder))
        return [
            name
            for name, file in self.files.items()
            if name in present and not _is_regular_file_with(skill_folder / name, file.digest)
        ]

    def added_files(self, skill_folder: Path) -> list[str]:
        """Return the files that the user added, without those that Python and file browsers make."""
        return sorted(
            name
            for name in files_under(skill_folder)
            if name not in self.files and not _GENERATED_FILE.fullmatch(name)
        )


def _is_regular_file_with(path: Path, digest: str) -> bool:
    return not path.is_symlink() and path.is_file() and digest_of(path.read_bytes()) == digest


class Receipts(CamelModel):
    """The content of `.cartex/installed.json` in a skills folder: a receipt for each skill, by name."""

    schema_version: Literal["cartex.installed/1"] = "cartex.installed/1"
    skills: dict[str, Receipt] = {}
