"""Make the `Context` that the core's checks need when they run outside the browser.

The core has no clock and can't verify an Ed25519 signature by itself. This module supplies both: it
reads the system clock, and uses the `cryptography` library. It touches no file or network.
"""

from datetime import datetime

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from cartex.core.base.limits import LIMITS, Limits
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.system import clock


def ed25519_verify(key: bytes, message: bytes, signature: bytes) -> bool:
    """Return whether `signature` is a valid signature of `message` by the raw public `key`."""
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def device_context(
    policy: TrustPolicy | None = None, now: datetime | None = None, limits: Limits = LIMITS
) -> Context:
    """Return a `Context` with the given time, trust policy and limits.

    The defaults are the current time and an empty policy. A `now` without a time zone is local
    time.
    """
    moment = now.astimezone() if now else clock.now()
    return Context(moment, ed25519_verify, policy or TrustPolicy(), limits)
