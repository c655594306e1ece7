"""Read and write the public keys that a registry accepts for each publisher.

A namespace proof shows that a key's holder controls the publisher's name. The tools of ACX, the
specification that Cartex follows, refuse a `trust-registry.json` that lists a key without one. So a
proven key goes in that file, and any other in `cartex-keys.json`, which also keeps the evidence for
the proofs.

A rotation is a key's signed statement that names its successor. Each is a file under `rotations/`,
because a publisher adds it, and not the operator. No private key is handled here.
"""

from datetime import datetime
from functools import cached_property
from pathlib import Path

from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.timestamps import format_time
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing.keys import PublicKey
from cartex.core.signing.rotation import Rotation, of_publisher
from cartex.core.trust.key_files import KeysFile, merged
from cartex.core.trust.registry import TrustedKey, TrustRegistry, new_entry
from cartex.core.trust.succession import ResolvedKeys, resolve_keys
from cartex.system.context import ed25519_verify
from cartex.system.files import located, read_as, read_input, write_file, write_new

TRUST_FILE, KEYS_FILE, ROTATIONS = "trust-registry.json", "cartex-keys.json", "rotations"


def rotation_path(rotation: Rotation) -> str:
    """Return the path in a registry at which the rotation belongs. It names both keys."""
    old, new = (key.keyid.partition(":")[2][:16] for key in (rotation.old, rotation.new))
    return f"{ROTATIONS}/{old}-{new}.json"


class Keyring:
    """The key files and rotations of the registry at `root`, which are read on creation."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._acx_file, self._cartex_file = TrustRegistry.of([]), KeysFile()
        if (path := root / TRUST_FILE).exists():
            with located(path):
                self._acx_file = TrustRegistry.parse(read_input(path))
        if (path := root / KEYS_FILE).exists():
            self._cartex_file = read_as(KeysFile, path)
            with located(path):
                TrustRegistry.of(self._cartex_file.keys)
        self.rotations: dict[str, Rotation] = {}
        """Every rotation, by the path of its file in the registry."""
        for path in sorted((root / ROTATIONS).glob("[!.]*.json")):
            with located(path):
                content = jsontext.parse_object(read_input(path))
                self.rotations[f"{ROTATIONS}/{path.name}"] = Rotation.read(content, ed25519_verify)

    @cached_property
    def resolved(self) -> ResolvedKeys:
        """Return the listed keys and their successors, with every compromise passed on."""
        listed = merged([*self._cartex_file.keys, *self._acx_file.keys])
        return resolve_keys(listed, self.rotations.values())

    @property
    def registry(self) -> TrustRegistry:
        """Return a trust registry of the listed keys, and the successors that they named."""
        return self.resolved.registry

    def accepts(self, publisher: str, keyid: object, now: datetime) -> bool:
        """Return whether the key may sign something new for the publisher at the time `now`.

        The date in a signature is not used, because the signer can choose it.
        """
        entry = self.registry.find(keyid)
        return bool(entry and entry.publisher_id == publisher and entry.is_current(now))

    def published(self) -> dict[str, PublisherKeys]:
        """Return each publisher's keys and rotations, in the form that an Exchange publishes.

        A publisher whose name has a slash is left out, because a registry can't hold its releases.
        So is a rotation that names another publisher's key.
        """
        owners = {entry.keyid: of_publisher(entry.publisher_id) for entry in self.registry.keys}
        rotations = adjacency(
            (rotation.subject, rotation.document)
            for rotation in self.rotations.values()
            if owners.get(rotation.new.keyid, rotation.subject) == rotation.subject
        )
        keys_by_publisher = adjacency((entry.publisher_id, entry) for entry in self.registry.keys)
        return {
            publisher: PublisherKeys(
                keys=keys, rotations=rotations.get(of_publisher(publisher), [])
            )
            for publisher, keys in keys_by_publisher.items()
            if "/" not in publisher
        }

    def find(self, keyid: str, publisher: str | None) -> TrustedKey | None:
        """Return the key's entry, unless it only holds another publisher's claim on the key."""
        entry = self.registry.find(keyid)
        is_only_claimed = keyid in self.resolved.unconfirmed
        if entry and is_only_claimed and publisher not in (None, entry.publisher_id):
            return None
        return entry

    def rotation_faults(self, rotation: Rotation) -> list[Finding]:
        """Return an error if a publisher's new rotation names a key that it has no right to."""
        if not rotation.has_consent:
            message = (
                f"The new key, {rotation.new.keyid}, did not sign this rotation, so it may be "
                "someone else's. Make the rotation again with today's `cartex trust rotate`."
            )
            return [error("rotation-without-consent", message)]
        try:
            self.entry_for(rotation.new, rotation.subject.partition(":")[2])
        except Refused as refusal:
            return list(refusal.findings)
        return []

    def entry_for(self, key: PublicKey, publisher: str) -> TrustedKey:
        """Return the key's entry, or a new one that is not saved yet.

        Raise `Refused` if the key belongs to another publisher, or was revoked.
        """
        entry = self.find(key.keyid, publisher) or new_entry(key, publisher)
        if entry.publisher_id != publisher:
            message = f"The key belongs to {entry.publisher_id}. Make another for {publisher}."
            raise Refused(error("publisher-mismatch", message))
        if entry.is_revoked:
            raise Refused(error("key-revoked", "The key was revoked for good. Make a new one."))
        return entry

    def put(self, entry: TrustedKey, when: datetime, evidence: JsonObject | None = None) -> None:
        """Add or replace the key's entry, and write the key files. The registry must be locked."""
        fits_acx = bool(entry.namespace_proof or self._acx_file.find(entry.keyid))

        def other_keys(keys: list[TrustedKey]) -> list[TrustedKey]:
            return [other for other in keys if other.keyid != entry.keyid]

        if fits_acx:
            changes = {
                "keys": [*other_keys(self._acx_file.keys), entry],
                "updatedAt": format_time(when),
            }
            self._acx_file = TrustRegistry.read(self._acx_file.to_json() | changes)
            write_file(self._root / TRUST_FILE, jsontext.pretty(self._acx_file.to_json()))
        cartex_file = KeysFile(
            keys=other_keys(self._cartex_file.keys) + ([] if fits_acx else [entry]),
            evidence=self._cartex_file.evidence | ({entry.keyid: evidence} if evidence else {}),
        )
        if cartex_file != self._cartex_file:
            self._cartex_file = cartex_file
            write_file(self._root / KEYS_FILE, jsontext.pretty(cartex_file.to_json()))
        self.__dict__.pop("resolved", None)  # Clear the cached property.

    def add_rotation(self, rotation: Rotation) -> Path:
        """Write the rotation to a new file under `rotations/`, and return its path."""
        path = self._root / rotation_path(rotation)
        write_new(path, jsontext.pretty(rotation.consent or rotation.document))
        return path
