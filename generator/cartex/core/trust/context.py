"""Everything that verification needs from the outside world."""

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
    now: datetime
    ed25519: Ed25519Verify
    policy: TrustPolicy = field(default_factory=TrustPolicy)
    limits: Limits = LIMITS

    def with_spare_keys(self, keys: "TrustRegistry") -> "Context":
        return replace(self, policy=replace(self.policy, spare_keys=keys))
