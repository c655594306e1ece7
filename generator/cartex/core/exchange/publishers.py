"""The file in which an Exchange (a published static site) lists one publisher's keys.

It also holds the publisher's rotations, which are signed statements that one key succeeds another.
The file is read only through a `Manifest`, which checks it against the Exchange's signature.
"""

from cartex.core.exchange.merkle import Manifest
from cartex.core.parsing import jsontext
from cartex.core.signing.keys import Ed25519Verify
from cartex.core.signing.rotation import Rotation, of_publisher, successions
from cartex.core.trust.key_files import PublisherKeysFile


def keys_path(publisher: str) -> str:
    """Return the path in an Exchange of the file that lists this publisher's keys."""
    return f"data/keys/{publisher}.json"


class PublisherKeys(PublisherKeysFile):
    """The keys that an Exchange's operator accepted or revoked for one publisher."""

    @classmethod
    def of(cls, manifest: Manifest, publisher: str) -> "PublisherKeys":
        """Read a publisher's keys from an Exchange. The result is empty if it lists none."""
        path = keys_path(publisher)
        return cls.read(jsontext.parse(manifest.read(path)), path) if manifest.find(path) else cls()

    def successors(self, publisher: str, keyids: set[str], ed25519: Ed25519Verify) -> set[str]:
        """Return the ids of the keys that succeed `keyids`, directly or in a chain.

        Each rotation is signed by the key before it, so the Exchange's operator can't forge one.
        """
        rotations = [Rotation.read(document, ed25519) for document in self.rotations]
        chain = successions(of_publisher(publisher), keyids, rotations, self.registry.honours)
        return {rotation.new.keyid for rotation in chain}
