"""Read and write the level credentials and status lists in a registry's `levels/` folder.

A level credential is a verifier's signed rating of a cartridge. It names the cartridge by the
digest of its ROM, the signed part. A status list says which credentials are revoked. Files are
added and never replaced. No signature is checked here.
"""

import json
from pathlib import Path

from cartex.core.base.digests import sha256_hex
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.level.check import is_credential, result_of
from cartex.core.level.status import is_status_list, revocation_bit_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.system.files import located, read_input, write_once

LEVELS = "levels"


def read_document(path: Path) -> JsonObject:
    """Read a credential or a status list from a JSON file. Raise `Refused` if it is neither."""
    with located(path):
        document = jsontext.parse_object(read_input(path))
        if not (is_credential(document) or is_status_list(document)):
            raise Refused(
                error("level-invalid", "It is neither a level credential nor a status list.")
            )
    return document


class LevelStore:
    """Credentials and status lists, with the credentials indexed by the cartridge they rate."""

    def __init__(self, documents: list[JsonObject]) -> None:
        self.status_lists = tuple(filter(is_status_list, documents))
        self._by_rom_digest = adjacency(
            (str(result_of(credential).get("acx:cartridgeRomDigest")), credential)
            for credential in filter(is_credential, documents)
        )

    @classmethod
    def load(cls, root: Path) -> "LevelStore":
        """Read every document in the `levels/` folder of the registry at `root`."""
        return cls([read_document(path) for path in sorted((root / LEVELS).glob("[!.]*.json"))])

    def about(self, rom_digest: object) -> list[JsonObject]:
        """Return the credentials that rate the cartridge with this digest."""
        return self._by_rom_digest.get(str(rom_digest), [])

    def lists_for(self, credentials: list[JsonObject]) -> list[JsonObject]:
        """Return the status lists that these credentials refer to."""
        urls = [place[0] for place in map(revocation_bit_of, credentials) if place]
        return [status_list for status_list in self.status_lists if status_list.get("id") in urls]


def store_document(root: Path, document: JsonObject) -> Path:
    """Write the document into `levels/` under a name made from its hash, and return the path."""
    kind = "status" if is_status_list(document) else "level"
    path = root / LEVELS / f"{kind}-{sha256_hex(jsontext.compact(document))[:24]}.json"
    write_once(path, jsontext.pretty(json.loads(jsontext.compact(document))))
    return path
