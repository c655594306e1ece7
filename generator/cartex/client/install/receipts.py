"""The record of what Cartex installed in a skills folder, which is all that it may replace."""

import re
from pathlib import Path
from typing import Literal

from cartex.core.base.digests import digest_of
from cartex.core.parsing.models import CamelModel, Digest, KeyId
from cartex.system.files import files_under

_LITTER = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|__pycache__/[^/]+\.pyc)")


class InstalledFile(CamelModel):
    digest: Digest
    executable: bool = False


class Receipt(CamelModel):
    publisher: str
    id: str
    version: str
    digest: Digest
    keyid: KeyId
    files: dict[str, InstalledFile]

    @property
    def owner(self) -> str:
        return f"{self.publisher}/{self.id}"

    def edited(self, folder: Path) -> list[str]:
        """Installed files that are still there, with other content."""
        present = set(files_under(folder))
        return [
            name
            for name, file in self.files.items()
            if name in present
            and (
                (folder / name).is_symlink()
                or not (folder / name).is_file()
                or digest_of((folder / name).read_bytes()) != file.digest
            )
        ]

    def added(self, folder: Path) -> list[str]:
        """Files that the user put there. What Python and file browsers leave doesn't count."""
        return sorted(
            name
            for name in files_under(folder)
            if name not in self.files and not _LITTER.fullmatch(name)
        )


class Receipts(CamelModel):
    """`.cartex/installed.json` in a skills folder: each installed skill, by its folder's name."""

    schema_version: Literal["cartex.installed/1"] = "cartex.installed/1"
    skills: dict[str, Receipt] = {}
