"""Read and write `placed.json`, which records what this device installed from a project's lock file.

The lock file can't serve as that record, because a stranger may have written it, and git changes it
without Cartex knowing. This file is in the user's state folder, outside the project. It tells which
folders outside the project the user has allowed, and what to remove once it leaves the lock file.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote_to_bytes

from cartex.core.base.findings import CartexError
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest
from cartex.system.files import read_as


class CartridgeInFolder(NamedTuple):
    """A skills folder, and the PUBLISHER/ID of one cartridge in it."""

    folder: Path
    owner: str


Placements = dict[CartridgeInFolder, str]
"""The digest of the release that was installed, for each cartridge in each folder."""


class Placement(CamelModel):
    """One release that this device installed in one skills folder."""

    folder: str
    """The folder's path. It is percent-encoded, because a path need not be valid Unicode."""
    owner: str
    """The cartridge's PUBLISHER/ID."""
    digest: Digest


class PlacementsFile(CamelModel):
    """The content of `placed.json` in a project's state folder."""

    schema_version: Literal["cartex.placed/1"] = "cartex.placed/1"
    placed: list[Placement] = []


def read_placements(path: Path) -> Placements:
    """Read the record. A missing or damaged one is empty, so it allows and removes nothing."""
    placements: Placements = {}
    with suppress(CartexError):
        for row in read_as(PlacementsFile, path).placed:
            folder = Path(os.fsdecode(unquote_to_bytes(row.folder)))
            placements[CartridgeInFolder(folder, row.owner)] = row.digest
    return placements


def serialize_placements(placements: Placements) -> bytes:
    """Return the content of `placed.json`."""
    rows = [
        Placement(folder=quote(os.fsencode(folder)), owner=owner, digest=digest)
        for (folder, owner), digest in sorted(placements.items())
    ]
    return jsontext.pretty(PlacementsFile(placed=rows).to_json())
