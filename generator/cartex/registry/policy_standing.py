"""Say how a release passes its registry's own policy, for the release's page. This module does no I/O."""

from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from cartex.core.policy.evaluator import Policies
from cartex.core.policy.subject import Subject

if TYPE_CHECKING:
    from cartex.core.policy.model import PolicyException


class PolicyStanding(NamedTuple):
    """The rules that a release was held to, and the exceptions without which it would be refused."""

    denied_facts: tuple[str, ...]
    limited: tuple[str, ...]
    """What the policy has a list of, such as "publishers"."""
    exceptions: tuple["PolicyException", ...]

    @classmethod
    def of(cls, policies: Policies, subject: Subject, now: datetime) -> "PolicyStanding":
        """Return the standing of a release that passes `policies`."""
        files = [policy.rules for policy in policies.files]
        limited = (
            name
            for name in ("publishers", "keys", "licenses", "hosts")
            if any(getattr(file.allow, name) is not None for file in files)
        )
        denied = dict.fromkeys(kind for file in files for kind in file.deny.facts)
        return cls(tuple(denied), tuple(limited), tuple(policies.exceptions_in_use(subject, now)))
