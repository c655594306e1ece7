"""Credentials and status lists that a registry keeps beside its cartridges. None is ever replaced."""

import json
from pathlib import Path

from cartex.core.base.digests import sha256_hex
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.level.check import is_credential, result_of
from cartex.core.level.status import is_status_list, place_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.system.files import located, read_input, write_once

LEVELS = "levels"


def read_document(path: Path) -> JsonObject:
    with located(path):
        document = jsontext.parse_object(read_input(path))
        if not (is_credential(document) or is_status_list(document)):
            raise Refused(
                error("level-invalid", "It is neither a level credential nor a status list.")
            )
    return document


class Levels:
    def __init__(self, documents: list[JsonObject]) -> None:
        self.status_lists = tuple(filter(is_status_list, documents))
        self._by_rom = adjacency(
            (str(result_of(c).get("acx:cartridgeRomDigest")), c)
            for c in filter(is_credential, documents)
        )

    @classmethod
    def load(cls, root: Path) -> "Levels":
        return cls([read_document(path) for path in sorted((root / LEVELS).glob("[!.]*.json"))])

    def about(self, rom_digest: object) -> list[JsonObject]:
        return self._by_rom.get(str(rom_digest), [])

    def lists_for(self, credentials: list[JsonObject]) -> list[JsonObject]:
        urls = [place[0] for place in map(place_of, credentials) if place]
        return [listing for listing in self.status_lists if listing.get("id") in urls]


def file_document(root: Path, document: JsonObject) -> Path:
    kind = "status" if is_status_list(document) else "level"
    path = root / LEVELS / f"{kind}-{sha256_hex(jsontext.compact(document))[:24]}.json"
    write_once(path, jsontext.pretty(json.loads(jsontext.compact(document))))
    return path
