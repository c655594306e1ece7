"""The keys that a registry accepts for each publisher.

ACX's tools refuse a `trust-registry.json` that lists a key with no namespace proof. So a proven key
goes there, and any other in `cartex-keys.json`, with the evidence for the proofs. A rotation is a
file of its own under `rotations/`, because a publisher adds it, and not the operator.
"""

from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import format_time
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, KeyId
from cartex.core.signing.keys import PublicKey
from cartex.core.signing.rotation import Rotation, of_publisher, successions
from cartex.core.trust.registry import TrustedKey, TrustRegistry
from cartex.system.context import ed25519_verify
from cartex.system.files import located, read_as, read_input, write_file, write_new

TRUST_FILE, KEYS_FILE, ROTATIONS = "trust-registry.json", "cartex-keys.json", "rotations"
_EVER, _NEVER = "1970-01-01T00:00:00.000Z", "9999-12-31T23:59:59.000Z"


class KeysFile(CamelModel):
    """A registry's `cartex-keys.json`."""

    schema_version: Literal["cartex.keys/1"] = "cartex.keys/1"
    keys: list[TrustedKey] = []
    evidence: dict[KeyId, JsonObject] = {}
    """What was seen when each key's namespace was proven."""


def new_entry(key: PublicKey, publisher: str, **more: object) -> TrustedKey:
    """It is valid from the start, since a key may have signed before it was accepted."""
    names = {"keyid": key.keyid, "publisherId": publisher, "publicKeyPem": key.pem}
    state = {"algorithm": "ed25519", "status": "active", "notBefore": _EVER, "notAfter": _NEVER}
    return TrustedKey.read(names | state | more)


def rotation_path(rotation: Rotation) -> str:
    old, new = (key.keyid.partition(":")[2][:16] for key in (rotation.old, rotation.new))
    return f"{ROTATIONS}/{old}-{new}.json"


class Keyring:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._acx, self._own = TrustRegistry.of([]), KeysFile()
        if (path := root / TRUST_FILE).exists():
            with located(path):
                self._acx = TrustRegistry.parse(read_input(path))
        if (path := root / KEYS_FILE).exists():
            self._own = read_as(KeysFile, path)
            with located(path):
                TrustRegistry.of(self._own.keys)
        self.rotations: dict[str, Rotation] = {}
        """By their paths in the registry."""
        for path in sorted((root / ROTATIONS).glob("[!.]*.json")):
            with located(path):
                content = jsontext.parse_object(read_input(path))
                self.rotations[f"{ROTATIONS}/{path.name}"] = Rotation.read(content, ed25519_verify)

    @cached_property
    def registry(self) -> TrustRegistry:
        """The listed keys, and the successors that they signed for."""
        both = [*self._own.keys, *self._acx.keys]  # Of a key listed twice, a revocation wins.
        listed = {entry.keyid: entry for entry in sorted(both, key=lambda e: e.is_revoked)}
        honours = TrustRegistry.of(listed.values()).honours
        for publisher, keyids in adjacency((e.publisher_id, e.keyid) for e in both).items():
            for step in successions(
                of_publisher(publisher), keyids, self.rotations.values(), honours
            ):
                entry = new_entry(step.new, publisher, rotatedFrom=step.old.keyid)
                listed.setdefault(entry.keyid, entry)
        return TrustRegistry.of(entry for _, entry in sorted(listed.items()))

    def accepts(self, publisher: str, keyid: object, now: datetime) -> bool:
        """Whether the key may sign something new. What date it claims for that is no matter."""
        entry = self.registry.find(keyid)
        return bool(entry and entry.publisher_id == publisher and entry.is_current(now))

    def published(self) -> dict[str, PublisherKeys]:
        rotations = adjacency(
            (rotation.subject, rotation.document) for rotation in self.rotations.values()
        )
        return {
            publisher: PublisherKeys(
                keys=keys, rotations=rotations.get(of_publisher(publisher), [])
            )
            for publisher, keys in adjacency(
                (e.publisher_id, e) for e in self.registry.keys
            ).items()
            if "/" not in publisher
        }

    def entry_for(self, key: PublicKey, publisher: str) -> TrustedKey:
        """The key's entry, or a new one. A key has one publisher, and a revocation is final."""
        entry = self.registry.find(key.keyid) or new_entry(key, publisher)
        if entry.publisher_id != publisher:
            message = f"The key belongs to {entry.publisher_id}. Make another for {publisher}."
            raise Refused(error("publisher-mismatch", message))
        if entry.is_revoked:
            raise Refused(error("key-revoked", "The key was revoked for good. Make a new one."))
        return entry

    def put(self, entry: TrustedKey, when: datetime, evidence: JsonObject | None = None) -> None:
        """Call it with the registry locked."""
        fits_acx = bool(entry.namespace_proof or self._acx.find(entry.keyid))

        def others(keys: list[TrustedKey]) -> list[TrustedKey]:
            return [other for other in keys if other.keyid != entry.keyid]

        if fits_acx:
            changes = {"keys": [*others(self._acx.keys), entry], "updatedAt": format_time(when)}
            self._acx = TrustRegistry.read(self._acx.to_json() | changes)
            write_file(self._root / TRUST_FILE, jsontext.pretty(self._acx.to_json()))
        own = KeysFile(
            keys=others(self._own.keys) + [entry] * (not fits_acx),
            evidence=self._own.evidence | ({entry.keyid: evidence} if evidence else {}),
        )
        if own != self._own:
            self._own = own
            write_file(self._root / KEYS_FILE, jsontext.pretty(own.to_json()))
        self.__dict__.pop("registry", None)

    def add_rotation(self, rotation: Rotation) -> Path:
        path = self._root / rotation_path(rotation)
        write_new(path, jsontext.pretty(rotation.document))
        return path
