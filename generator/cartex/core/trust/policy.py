"""The settings that say which keys a caller trusts, and which signers it accepts.

`cartex.core.trust.labels` applies them to a signature. This module reads no file.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cartex.core.base.findings import Refused, error
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import PublicKey

if TYPE_CHECKING:
    from cartex.core.signing.dsse import Signature
    from cartex.core.trust.registry import TrustedKey, TrustRegistry


@dataclass(frozen=True, slots=True)
class TrustPolicy:
    """The keys that the caller knows, and what it demands. By default any signer passes."""

    registry: "TrustRegistry | None" = None
    signer: PublicKey | None = None
    """Accept only this key and `more_signers`. Read both through `signers`."""
    require_trusted: bool = False
    """Accept only the labels `trusted` and `local`."""
    own_keyid: str | None = None
    """The caller's own key. If it is trusted, it gets the label `local`."""
    issuers: frozenset[str] | None = None
    """The publishers in `registry` that may issue levels (signed ratings). None means all."""
    issuer_keys: tuple[PublicKey, ...] = ()
    """Further keys that may issue levels, under any name."""
    status_lists: tuple[JsonObject, ...] = ()
    """The signed lists in which issuers mark the levels that they have revoked."""
    spare_keys: "TrustRegistry | None" = None
    """More keys, for verifying a cartridge that doesn't include its own. They gain no trust."""
    more_signers: tuple[PublicKey, ...] = ()
    """Further keys to accept beside `signer`."""
    unconfirmed: frozenset[str] = frozenset()
    """The keyids in `registry` that a publisher claimed without their holder's consent."""

    @classmethod
    def of(
        cls,
        registries: Sequence["TrustRegistry"],
        signers: Sequence[PublicKey],
        *,
        require_trusted: bool = False,
    ) -> "TrustPolicy":
        """Make a policy that knows the keys of all `registries`, and demands one of `signers`.

        With no `signers`, it demands no particular key.
        """
        registry = registries[0] if registries else None
        if len(registries) > 1:
            from cartex.core.trust.key_files import merged

            registry = merged(entry for each in registries for entry in each.keys)
        first = signers[0] if signers else None
        return cls(registry, first, require_trusted, more_signers=tuple(signers[1:]))

    @classmethod
    def parse(
        cls,
        trust: bytes | Iterable[bytes] | None,
        signer: bytes | str | Iterable[bytes | str] | None = None,
        *,
        require_trusted: bool = False,
    ) -> "TrustPolicy":
        """Make a policy from the JSON of files that list keys, and from public keys in PEM.

        Each argument is one value, several, or None. Raise `Refused` if a value can't be read, or
        if `signer` is an empty list, which would otherwise accept every key.
        """
        registries = []
        if trust is not None:
            from cartex.core.trust.key_files import parse_key_file

            files = [trust] if isinstance(trust, bytes | bytearray) else trust
            registries = [parse_key_file(data) for data in files]
        pems = [signer] if isinstance(signer, bytes | str) else list(signer or ())
        if signer is not None and not pems:
            raise Refused(error("key-invalid", "The list of signers is empty. Name a key."))
        keys = [PublicKey.from_text(decode(pem) if isinstance(pem, bytes) else pem) for pem in pems]
        return cls.of(registries, keys, require_trusted=require_trusted)

    @property
    def signers(self) -> tuple[PublicKey, ...]:
        """Return the only keys to accept, or no keys if any signer passes."""
        return (self.signer, *self.more_signers) if self.signer else self.more_signers

    def entry_for(self, signature: "Signature") -> "TrustedKey | None":
        """Return the trust registry's entry that applies to a signature, if there is one.

        A claim on a key that never consented to it says nothing about that key's signatures for
        another publisher.
        """
        entry = self.registry.find(signature.key.keyid) if self.registry else None
        if entry and entry.keyid in self.unconfirmed and entry.publisher_id != signature.publisher:
            return None
        return entry

    def key_for(self, keyid: object) -> PublicKey | None:
        """Return the key with this id, or None, for a cartridge that doesn't include its key."""
        for key in self.signers:
            if key.keyid == keyid:
                return key
        for keys in (self.registry, self.spare_keys):
            if keys and (entry := keys.find(keyid)):
                return entry.public_key
        return None
