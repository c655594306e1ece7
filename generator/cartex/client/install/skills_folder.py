"""Read the receipts of a skills folder, such as `.claude/skills`. This module writes nothing.

The receipts are in `.cartex/installed.json`. They may come from a cloned repository, so they are
called claims here, and no link is followed to reach them.
"""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.loading import is_folder_name
from cartex.client.install.receipts import Receipt, Receipts
from cartex.client.install.transaction import fingerprint
from cartex.core.artifacts.cartridge.plugin import is_plugin_name
from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.system.files import located, read_input

RECORDS_FOLDER = ".cartex"
RECEIPTS_FILE = "installed.json"


@dataclass
class SkillsFolder:
    """A folder with one subfolder for each skill, as it was when `read_skills_folder` read it."""

    path: Path
    claims: dict[str, Receipt] = field(default_factory=dict)
    """The well-formed receipts, by skill name. Nothing has checked that they are true."""
    malformed: dict[str, object] = field(default_factory=dict)
    """The JSON of the other receipts, which is kept when the file is rewritten."""
    failures: list[Failure] = field(default_factory=list)
    """What is wrong with each malformed receipt."""
    receipts_fingerprint: str | None = None

    @property
    def receipts_path(self) -> Path:
        """The path of the file that holds the receipts."""
        return self.path / RECORDS_FOLDER / RECEIPTS_FILE

    @cached_property
    def claims_by_owner(self) -> dict[str, dict[str, Receipt]]:
        """The claims, grouped by the PUBLISHER/ID that they name."""
        grouped: dict[str, dict[str, Receipt]] = {}
        for name, claim in self.claims.items():
            grouped.setdefault(claim.owner, {})[name] = claim
        return grouped

    def serialize(self, receipts: dict[str, Receipt]) -> bytes:
        """Return a receipts file with `receipts`, and any malformed ones that they don't replace."""
        skills = self.malformed | {name: receipt.to_json() for name, receipt in receipts.items()}
        return jsontext.pretty(Receipts().to_json() | {"skills": dict(sorted(skills.items()))})


def read_skills_folder(path: Path, file_name: str = RECEIPTS_FILE) -> SkillsFolder:
    """Read a folder's receipts. The folder need not exist.

    Raise `Refused` if the file as a whole is malformed, or is reached through a link.
    """
    folder, records = SkillsFolder(path), path / RECORDS_FOLDER
    file = records / file_name
    for place, has_right_type in ((records, Path.is_dir), (file, Path.is_file)):
        if not os.path.lexists(place):
            return folder
        if place.is_symlink() or not has_right_type(place):
            message = "Cartex keeps its records here. Remove the link or file that is in the way."
            raise Refused(error("not-a-file", message, str(place)))
    folder.receipts_fingerprint = fingerprint(file)
    with located(file):
        document = jsontext.require_object(jsontext.parse(read_input(file)))
        skills = document.get("skills", {})
        Receipts.read(document | {"skills": {}} if isinstance(skills, dict) else document)
    for name, value in skills.items():
        with recording_failure(file, folder.failures), located(file):
            if not (is_folder_name(name) or is_plugin_name(name)):
                raise Refused(error("path-unsafe", "It names a skill outside this folder.", name))
            folder.claims[name] = Receipt.read(value, f"skills.{name}")
        if name not in folder.claims:
            folder.malformed[name] = value
    return folder
