"""Keep the part of a release that a policy judges, so that a build can cache it.

The verdict is never cached: every build applies today's rules and exceptions to these inputs. Facts
are slow to find and large to keep, so only the kinds that a rule names are kept. This module does
no I/O.
"""

from typing import NamedTuple

from cartex.core.artifacts.description import Fact
from cartex.core.policy.evaluator import Policies
from cartex.core.policy.subject import DeclaredLicense, Subject
from cartex.core.reports import Report
from cartex.core.verify import Verified


class PolicyNeeds(NamedTuple):
    """What some policies read from content. Saved inputs serve only policies with equal needs."""

    fact_kinds: tuple[str, ...]
    licenses: bool

    @classmethod
    def of(cls, policies: Policies) -> "PolicyNeeds":
        """Return what the rules of `policies` read."""
        files = [policy.rules for policy in policies.files]
        kinds = {kind for file in files for kind in file.deny.facts}
        if any(file.allow.hosts is not None for file in files):
            kinds.add("host")
        return cls(tuple(sorted(kinds)), any(file.allow.licenses is not None for file in files))


class PolicyInputs(NamedTuple):
    """The facts and licences of one release, as far as the policies need them."""

    facts: tuple[Fact, ...]
    licenses: tuple[DeclaredLicense, ...]

    @classmethod
    def of(cls, verified: Verified, policies: Policies) -> "PolicyInputs":
        """Read from a release what `policies` need."""
        needs, subject = PolicyNeeds.of(policies), Subject.of_verified(verified, source=None)
        facts = subject.facts() if needs.fact_kinds else ()
        return cls(
            tuple(fact for fact in facts if fact.kind in needs.fact_kinds),
            tuple(subject.licenses()) if needs.licenses else (),
        )

    def subject(self, report: Report) -> Subject:
        """Describe the release that has this report. A registry's releases have no source."""
        return Subject(
            name=str(report.coordinate),
            coordinate=report.coordinate,
            publisher=report.publisher,
            keyid=report.keyid,
            source=None,
            facts=lambda: self.facts,
            licenses=lambda: self.licenses,
        )
