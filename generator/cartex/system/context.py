"""The core's `Context` on a device."""

from datetime import datetime

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from cartex.core.base.limits import LIMITS, Limits
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.system import clock


def ed25519_verify(key: bytes, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def device_context(
    policy: TrustPolicy | None = None, now: datetime | None = None, limits: Limits = LIMITS
) -> Context:
    moment = now.astimezone() if now else clock.now()
    return Context(moment, ed25519_verify, policy or TrustPolicy(), limits)
