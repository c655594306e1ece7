"""Attestations lie outside the signature: anyone can add, edit or remove one."""

from typing import NamedTuple

from cartex.core.artifacts.cartridge.database import Database
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig


class Attestation(NamedTuple):
    id: str
    type: str
    document: JsonObject
    """Empty if the row holds no JSON object."""

    @property
    def names(self) -> list[str]:
        """What a capability's evidence may call it."""
        others = (self.document.get("id"), dig(self.document, "credentialStatus", "id"))
        return [self.id, *(name for name in others if isinstance(name, str))]

    @property
    def claimed_level(self) -> tuple[int, str] | None:
        result = dig(self.document, "credentialSubject", "result", 0)
        level, tier = dig(result, "acx:acxLevel"), dig(result, "acx:careerTier")
        return (level, tier) if type(level) is int and isinstance(tier, str) else None


def read_attestations(database: Database) -> list[Attestation]:
    found = []
    for name, kind, text in database.rows("attestations", "att_id, type, document"):
        try:
            document = jsontext.parse_object(text) if isinstance(text, str) else {}
        except Refused:
            document = {}
        found.append(Attestation(str(name), str(kind), document))
    return found
