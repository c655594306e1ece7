"""The settings that say which keys a caller trusts, and which signers it accepts.

`cartex.core.trust.labels` applies them to a signature. This module reads no file.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import PublicKey

if TYPE_CHECKING:
    from cartex.core.trust.registry import TrustRegistry


@dataclass(frozen=True, slots=True)
class TrustPolicy:
    """The keys that the caller knows, and what it demands. By default any signer passes."""

    registry: "TrustRegistry | None" = None
    signer: PublicKey | None = None
    """Accept this key and no other."""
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

    @classmethod
    def parse(
        cls,
        trust: bytes | None,
        signer: bytes | str | None = None,
        *,
        require_trusted: bool = False,
    ) -> "TrustPolicy":
        """Make a policy from a trust registry's JSON and a public key's PEM.

        Either may be None. Raise `Refused` if one can't be read.
        """
        registry = None
        if trust is not None:
            from cartex.core.trust.registry import TrustRegistry

            registry = TrustRegistry.parse(trust)
        pem = decode(signer) if isinstance(signer, bytes) else signer
        return cls(registry, None if pem is None else PublicKey.from_pem(pem), require_trusted)

    def key_for(self, keyid: object) -> PublicKey | None:
        """Return the key with this id, or None, for a cartridge that doesn't include its key."""
        if self.signer and self.signer.keyid == keyid:
            return self.signer
        for keys in (self.registry, self.spare_keys):
            if keys and (entry := keys.find(keyid)):
                return PublicKey.from_pem(entry.public_key_pem)
        return None
