"""The object through which a caller gives the core everything that it can't get by itself.

The core reads no clock, file or setting, so that it behaves alike on a device and in a browser.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from cartex.core.base.limits import LIMITS, Limits
from cartex.core.signing.keys import Ed25519Verify
from cartex.core.trust.policy import TrustPolicy

if TYPE_CHECKING:
    from cartex.core.trust.registry import TrustRegistry


@dataclass(frozen=True, slots=True)
class Context:
    """The current time, an Ed25519 implementation, whom to trust, and the limits on input."""

    now: datetime
    ed25519: Ed25519Verify
    policy: TrustPolicy = field(default_factory=TrustPolicy)
    limits: Limits = LIMITS

    def with_spare_keys(self, keys: "TrustRegistry") -> "Context":
        """Return a copy that can also look in `keys` for a key that a cartridge lacks.

        Being listed there doesn't make a key trusted.
        """
        return replace(self, policy=replace(self.policy, spare_keys=keys))
