"""What this device has installed from a project's lock file, and where.

A lock file may be a stranger's, and git changes it unseen. This record is the user's own.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote_to_bytes

from cartex.core.base.findings import CartexError
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest
from cartex.system.files import read_as, write_file

Placements = dict[tuple[Path, str], str]
"""(skills folder, PUBLISHER/ID) -> digest."""


class Placement(CamelModel):
    folder: str
    """Percent-encoded, since a path need not be text."""
    owner: str
    digest: Digest


class PlacementsFile(CamelModel):
    """`placed.json` in a project's state folder."""

    schema_version: Literal["cartex.placed/1"] = "cartex.placed/1"
    placed: list[Placement] = []


def read_placements(path: Path) -> Placements:
    """A lost or damaged record allows nothing and removes nothing."""
    with suppress(CartexError):
        rows = read_as(PlacementsFile, path).placed
        return {
            (Path(os.fsdecode(unquote_to_bytes(row.folder))), row.owner): row.digest for row in rows
        }
    return {}


def write_placements(path: Path, placements: Placements) -> None:
    rows = [
        Placement(folder=quote(os.fsencode(folder)), owner=owner, digest=digest)
        for (folder, owner), digest in sorted(placements.items())
    ]
    write_file(path, jsontext.pretty(PlacementsFile(placed=rows).to_json()))
