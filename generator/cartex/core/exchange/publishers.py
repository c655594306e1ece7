"""What an Exchange says of a publisher's keys, under its signed root."""

from typing import Literal

from cartex.core.exchange.merkle import Manifest
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel
from cartex.core.signing.keys import Ed25519Verify
from cartex.core.signing.rotation import Rotation, of_publisher, successions
from cartex.core.trust.registry import TrustedKey, TrustRegistry


def keys_path(publisher: str) -> str:
    return f"data/keys/{publisher}.json"


class PublisherKeys(CamelModel):
    """The keys that an Exchange's operator accepted or revoked for one publisher."""

    schema_version: Literal["cartex.publisher-keys/1"] = "cartex.publisher-keys/1"
    keys: list[TrustedKey] = []
    rotations: list[JsonObject] = []

    @classmethod
    def of(cls, manifest: Manifest, publisher: str) -> "PublisherKeys":
        path = keys_path(publisher)
        return cls.read(jsontext.parse(manifest.read(path)), path) if manifest.find(path) else cls()

    @property
    def registry(self) -> TrustRegistry:
        return TrustRegistry.of(self.keys)

    def successors(self, publisher: str, keyids: set[str], ed25519: Ed25519Verify) -> set[str]:
        """The keys that these signed for, directly or not. That takes no trust in the operator."""
        rotations = [Rotation.read(document, ed25519) for document in self.rotations]
        chain = successions(of_publisher(publisher), keyids, rotations, self.registry.honours)
        return {rotation.new.keyid for rotation in chain}
