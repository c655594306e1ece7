"""Which keys the caller of a verification trusts, and which signers it accepts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import PublicKey

if TYPE_CHECKING:
    from cartex.core.trust.registry import TrustRegistry


@dataclass(frozen=True, slots=True)
class TrustPolicy:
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
    ) -> "TrustPolicy":
        """From a trust registry's JSON and a public key's PEM."""
        registry = None
        if trust is not None:
            from cartex.core.trust.registry import TrustRegistry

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
