"""Everything that verification needs from the outside world."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from cartex.core.jsontext import JsonObject
from cartex.core.keys import Ed25519Verify, PublicKey
from cartex.core.limits import LIMITS, Limits
from cartex.core.text import decode

if TYPE_CHECKING:
    from cartex.core.trust_registry import TrustRegistry


@dataclass(frozen=True, slots=True)
class Policy:
    """Whom the caller knows, and what they demand."""

    registry: "TrustRegistry | None" = None
    signer: PublicKey | None = None
    """Accept this key and no other."""
    require_trusted: bool = False
    """Accept only the labels `trusted` and `local`."""
    own_keyid: str | None = None
    """The key that turns `trusted` into `local`."""
    issuers: frozenset[str] | None = None
    """Which of the registry's publishers may issue levels. By default, all."""
    issuer_keys: tuple[PublicKey, ...] = ()
    """Keys that may issue levels, whatever name they give."""
    status_lists: tuple[JsonObject, ...] = ()
    spare_keys: "TrustRegistry | None" = None
    """Where else to find the key of a cartridge that carries none. It earns no trust there."""

    @classmethod
    def parse(
        cls,
        trust: bytes | None,
        signer: bytes | str | None = None,
        *,
        require_trusted: bool = False,
    ) -> "Policy":
        """From a trust registry's JSON and a public key's PEM."""
        registry = None
        if trust is not None:
            from cartex.core.trust_registry import TrustRegistry

            registry = TrustRegistry.parse(trust)
        pem = decode(signer) if isinstance(signer, bytes) else signer
        return cls(registry, None if pem is None else PublicKey.from_pem(pem), require_trusted)

    def key_for(self, keyid: object) -> PublicKey | None:
        """The key with this id, for a cartridge that carries none of its own."""
        if self.signer and self.signer.keyid == keyid:
            return self.signer
        for keys in (self.registry, self.spare_keys):
            if keys and (entry := keys.find(keyid)):
                return PublicKey.from_pem(entry.public_key_pem)
        return None


@dataclass(frozen=True, slots=True)
class Context:
    now: datetime
    ed25519: Ed25519Verify
    policy: Policy = field(default_factory=Policy)
    limits: Limits = LIMITS

    def with_spare_keys(self, keys: "TrustRegistry") -> "Context":
        return replace(self, policy=replace(self.policy, spare_keys=keys))
