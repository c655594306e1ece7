"""Read a cartridge's attestations: statements about it by others, such as level credentials.

The cartridge's signature does not cover them, so anyone can add, edit or remove one. Nothing is
verified here.
"""

from typing import NamedTuple

from cartex.core.artifacts.cartridge.database import Database
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig


class ClaimedLevel(NamedTuple):
    """A level, with the name of its career tier, such as `senior`."""

    level: int
    tier: str


class Attestation(NamedTuple):
    """One row of the `attestations` table."""

    id: str
    type: str
    document: JsonObject
    """The parsed document. It is empty if the row holds no JSON object."""

    @property
    def names(self) -> list[str]:
        """The ids by which a capability record may refer to this attestation as its evidence."""
        others = (self.document.get("id"), dig(self.document, "credentialStatus", "id"))
        return [self.id, *(name for name in others if isinstance(name, str))]

    @property
    def claimed_level(self) -> ClaimedLevel | None:
        """The level that the document claims, or None if it claims none."""
        result = dig(self.document, "credentialSubject", "result", 0)
        level, tier = dig(result, "acx:acxLevel"), dig(result, "acx:careerTier")
        return ClaimedLevel(level, tier) if type(level) is int and isinstance(tier, str) else None


def read_attestations(database: Database) -> list[Attestation]:
    """Return every attestation, including those whose document cannot be parsed."""
    attestations = []
    for name, kind, text in database.rows("attestations", "att_id, type, document"):
        try:
            document = jsontext.parse_object(text) if isinstance(text, str) else {}
        except Refused:
            document = {}
        attestations.append(Attestation(str(name), str(kind), document))
    return attestations
