"""Read any file in which Cartex lists publishers' keys as a trust registry.

There are three such formats, and each has the same entries under `keys`: ACX's trust registry, a
registry's `cartex-keys.json`, and the `data/keys/PUBLISHER.json` of a built Exchange. This module
is given their bytes, and does no I/O.
"""

from collections.abc import Iterable
from typing import Literal

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, KeyId
from cartex.core.signing.rotation import Succession
from cartex.core.trust.registry import TrustedKey, TrustRegistry, refuse_private_key
from cartex.core.trust.succession import compromised_successors


class KeysFile(CamelModel):
    """A registry's `cartex-keys.json`."""

    schema_version: Literal["cartex.keys/1"] = "cartex.keys/1"
    keys: list[TrustedKey] = []
    evidence: dict[KeyId, JsonObject] = {}
    """The DNS record or the token's claims that proved each key to be its publisher's."""


class PublisherKeysFile(CamelModel):
    """The keys that an Exchange's operator accepted or revoked for one publisher."""

    schema_version: Literal["cartex.publisher-keys/1"] = "cartex.publisher-keys/1"
    keys: list[TrustedKey] = []
    rotations: list[JsonObject] = []

    @property
    def registry(self) -> TrustRegistry:
        """Return the keys as a trust registry. Raise `Refused` if they are invalid.

        An Exchange that an earlier Cartex built leaves out the successors of a compromised key, so
        they are added here. The rotations needn't be verified for that, because whoever wrote this
        file could have revoked any key in it.
        """
        successions = (Succession.claimed_by(document) for document in self.rotations)
        listed = {entry.keyid for entry in self.keys}
        return TrustRegistry.of(
            [*self.keys, *compromised_successors(self.keys, successions, listed)]
        )


def parse_key_file(data: bytes) -> TrustRegistry:
    """Parse a file in any of the three formats. Raise `Refused` if it is invalid in any way."""
    document = jsontext.parse_object(data)
    refuse_private_key(document)
    schema_version = str(document.get("schemaVersion"))
    if schema_version.startswith("cartex.keys/"):
        return TrustRegistry.of(KeysFile.read(document).keys)
    if schema_version.startswith("cartex.publisher-keys/"):
        return PublisherKeysFile.read(document).registry
    return TrustRegistry.parse(data)


def merged(entries: Iterable[TrustedKey]) -> TrustRegistry:
    """Return one trust registry of entries from several files, which may list the same key.

    A compromise wins over any other entry for that key, and a revocation over an acceptance.
    Otherwise the last entry wins.
    """
    worst_last = sorted(entries, key=lambda entry: (entry.is_compromised, entry.is_revoked))
    return TrustRegistry.of({entry.keyid: entry for entry in worst_last}.values())
