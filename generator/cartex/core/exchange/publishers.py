"""The file in which an Exchange (a published static site) lists one publisher's keys.

It also holds the publisher's rotations, which are signed statements that one key succeeds another.
The file is read only through a `Manifest`, which checks it against the Exchange's signature.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Self

from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import Manifest
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing.keys import Ed25519Verify
from cartex.core.signing.rotation import Rotation, of_publisher, successions
from cartex.core.trust.key_files import PublisherKeysFile
from cartex.core.trust.registry import TrustedKey, TrustRegistry
from cartex.core.trust.succession import compromised_successors

KEYS_FOLDER = "data/keys/"


def keys_path(publisher: str) -> str:
    """Return the path in an Exchange of the file that lists this publisher's keys."""
    return f"{KEYS_FOLDER}{publisher}.json"


class PublisherKeys(PublisherKeysFile):
    """The keys that an Exchange's operator accepted or revoked for one publisher."""

    @classmethod
    def of(cls, manifest: Manifest, publisher: str) -> "PublisherKeys":
        """Read a publisher's keys from an Exchange. The result is empty if it lists none."""
        path = keys_path(publisher)
        return cls.read(jsontext.parse(manifest.read(path)), path) if manifest.find(path) else cls()

    @classmethod
    def combined(cls, keys: Iterable[TrustedKey], rotations: Iterable[JsonObject]) -> Self:
        """Return each key and rotation once.

        Of several entries for one key, the most severe revocation wins, and otherwise the last.
        """
        by_keyid = {key.keyid: key for key in sorted(keys, key=_severity)}
        distinct = {jsontext.compact(rotation): rotation for rotation in rotations}
        return cls(
            keys=[key for _, key in sorted(by_keyid.items())], rotations=list(distinct.values())
        )

    def updated_with(self, newer: "PublisherKeys", ed25519: Ed25519Verify) -> "PublisherKeys":
        """Return `newer`, with those of these revocations and rotations that it leaves out.

        Raise `Refused` if its keys are invalid.
        """
        if newer == self:
            return self
        keys = [*(key for key in self.keys if key.is_revoked), *TrustRegistry.of(newer.keys).keys]
        rotations = [rotation.document for rotation in newer._signed_rotations(ed25519)]
        return self.combined(keys, [*self.rotations, *rotations])

    def named_keyids(self, ed25519: Ed25519Verify) -> set[str]:
        """Return every key that is listed, is given as a predecessor, or is in a valid rotation."""
        listed = (keyid for key in self.keys for keyid in (key.keyid, key.rotated_from) if keyid)
        rotations = self._signed_rotations(ed25519)
        return {*listed, *(key.keyid for each in rotations for key in (each.old, each.new))}

    def ancestry(self, keyid: str) -> dict[str, str | None]:
        """Return a key and the listed keys that it was rotated from, each with its predecessor."""
        predecessors = {key.keyid: key.rotated_from for key in self.keys}
        chain: dict[str, str | None] = {}
        current: str | None = keyid
        while current and current not in chain:
            predecessor = predecessors.get(current)
            chain[current] = predecessor if predecessor in predecessors else None
            current = chain[current]
        return chain

    def rotations_to(
        self, publisher: str, keyid: str, trusted: set[str], ed25519: Ed25519Verify
    ) -> dict[str, str]:
        """Return the keys on the way from a `trusted` key to `keyid`, each with its predecessor.

        The result is empty if no valid rotations lead there. Each rotation is signed by the key
        before it, so the Exchange's operator can't forge one.
        """
        rotations = self._signed_rotations(ed25519)
        followed = successions(of_publisher(publisher), trusted, rotations, self.registry.honours)
        predecessors = {rotation.new.keyid: rotation.old.keyid for rotation in followed}
        chain = {}
        while keyid in predecessors:
            chain[keyid] = predecessors[keyid]
            keyid = predecessors[keyid]
        return chain

    def compromised(self, publisher: str, ed25519: Ed25519Verify) -> dict[str, str]:
        """Map each stolen key to itself, and each key that rests only on one to that stolen key.

        An Exchange that an earlier version of Cartex built doesn't revoke the latter.
        """
        result = {key.keyid: key.keyid for key in self.keys if key.is_compromised}
        if not result:
            return result
        subject, rotations = of_publisher(publisher), self._signed_rotations(ed25519)
        independent = {
            key.keyid
            for key in self.keys
            if key.keyid not in result and (key.namespace_proof or not key.rotated_from)
        }
        followed = successions(subject, independent, rotations, self.registry.honours)
        sound = independent.union(rotation.new.keyid for rotation in followed)
        links = (rotation.succession for rotation in rotations if rotation.subject == subject)
        for key in compromised_successors(self.keys, links, sound):
            result[key.keyid] = result[str(key.rotated_from)]
        return result

    def _signed_rotations(self, ed25519: Ed25519Verify) -> list[Rotation]:
        """Return the rotations whose signatures hold. Any other vouches for nothing."""
        rotations = []
        for document in self.rotations:
            with suppress(Refused):
                rotations.append(Rotation.read(document, ed25519))
        return rotations


def _severity(key: TrustedKey) -> tuple[bool, bool, float]:
    """Return a sort key that puts a compromise last, and an earlier revocation after a later."""
    since = datetime.fromisoformat(key.revoked_at).timestamp() if key.revoked_at else -math.inf
    return key.is_compromised, key.is_revoked, -since
