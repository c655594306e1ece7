"""Apply policy files to content. Every command that enforces a policy goes through `Policies`.

Each file is applied on its own, and content must pass them all. So one file can tighten another but
never loosen it, and an exception counts only against the rules of its own file. This module does no
I/O, and imports little, so that it costs nothing where there is no policy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from cartex.core.base.findings import Finding, Refused, error, errors_in, info, warning
from cartex.core.base.messages import count, quoted
from cartex.core.base.specs import Spec

if TYPE_CHECKING:
    from cartex.core.policy.model import PolicyException, PolicyFile
    from cartex.core.policy.subject import Subject

WARNING_DAYS = 30
"""How many days before an exception expires the warnings start."""
_MOST_LISTED = 20
"""How many violations of one rule are listed one by one."""


class PolicyViolation(Refused):
    """A policy doesn't allow the content, although it may be intact and properly signed."""


class Policy(NamedTuple):
    """The rules of one policy file."""

    name: str
    """How messages refer to the file, which is usually its path."""
    rules: "PolicyFile"

    @classmethod
    def parse(cls, data: bytes, name: str) -> "Policy":
        """Read a policy file's bytes. Raise `Refused`, with the reason, if they are invalid."""
        from cartex.core.policy.model import parse_policy

        return cls(name, parse_policy(data, name))


@dataclass(frozen=True)
class Policies:
    """All the policy files that apply in one place. It is false if there are none."""

    files: tuple[Policy, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.files)

    @property
    def denies_unmanaged(self) -> bool:
        """Return whether any file refuses skills that Cartex didn't install."""
        return any(policy.rules.deny.unmanaged for policy in self.files)

    def check(self, subject: "Subject", now: datetime) -> list[Finding]:
        """Return an error for each violation, and a note or warning for each exception in use."""
        subject = replace(subject, facts=cache(subject.facts), licenses=cache(subject.licenses))
        return [found for policy in self.files for found in _check(policy, subject, _day(now))]

    def enforce(self, subject: "Subject", now: datetime) -> list[Finding]:
        """Raise `PolicyViolation` unless `subject` is allowed. Return the notes and warnings."""
        findings = self.check(subject, now)
        if errors := errors_in(findings):
            raise PolicyViolation(*errors)
        return findings

    def exceptions_in_use(self, subject: "Subject", now: datetime) -> Iterator["PolicyException"]:
        """Yield each exception without which `subject` would be refused."""
        from cartex.core.policy.rules import breaches

        for policy in self.files:
            for rule in dict.fromkeys(breach.rule for breach in breaches(policy.rules, subject)):
                exception = _longest_exception(policy, rule, subject)
                if exception and _day(now) <= exception.expires:
                    yield exception

    def expiry_warnings(self, now: datetime) -> list[Finding]:
        """Return a warning for each exception that has expired or soon will, in use or not.

        For an exception in use, `check` returns an equal finding, so duplicates can be dropped.
        """
        return [
            _expiry_warning(policy, exception, _day(now))
            for policy in self.files
            for exception in policy.rules.exceptions
            if (exception.expires - _day(now)).days <= WARNING_DAYS
        ]


def _day(now: datetime) -> date:
    return now.astimezone(UTC).date()


def _check(policy: Policy, subject: "Subject", today: date) -> Iterator[Finding]:
    """Yield the findings of one policy file."""
    from cartex.core.policy.rules import Breach, breaches

    by_rule: dict[str, list[Breach]] = {}
    for breach in breaches(policy.rules, subject):
        by_rule.setdefault(breach.rule, []).append(breach)
    for rule, found in by_rule.items():
        exception = _longest_exception(policy, rule, subject)
        if exception and today <= exception.expires:
            message = (
                f"{subject.name} has an exception to the rule {rule} until {exception.expires}: "
                f"{exception.reason}"
            )
            yield info("policy-exception", message, policy.name)
            if (exception.expires - today).days <= WARNING_DAYS:
                yield _expiry_warning(policy, exception, today)
            continue
        refusal = f"The rule {rule} in {policy.name} refuses {subject.name}."
        expired = f" Its exception expired on {exception.expires}." if exception else ""
        for breach in found[:_MOST_LISTED]:
            yield error("policy-violation", f"{refusal} {breach.reason}{expired}", breach.where)
        if unlisted := found[_MOST_LISTED:]:
            more = f"It breaks this rule in {count(len(unlisted), 'more place')}, starting here."
            yield error("policy-violation", f"{refusal} {more}", unlisted[0].where)


def _longest_exception(policy: Policy, rule: str, subject: "Subject") -> "PolicyException | None":
    """Return the subject's exception to `rule` that expires last, even if it has expired."""
    granted = (e for e in policy.rules.exceptions if e.rule == rule and _covers(e, subject))
    return max(granted, key=lambda exception: exception.expires, default=None)


def _covers(exception: "PolicyException", subject: "Subject") -> bool:
    """Return whether the exception names the subject.

    Unsigned content can claim any name, so a coordinate covers only a signed release.
    """
    from cartex.core.base.versions import range_matcher

    if not Spec.fits(exception.artifact):
        return subject.keyid is None and exception.artifact == subject.name
    spec, release = Spec.parse(exception.artifact), subject.coordinate
    return (
        release is not None
        and (spec.kind or release.kind, spec.publisher, spec.id) == release.series
        and (spec.range is None or range_matcher(spec.range)(release.version))
    )


def _expiry_warning(policy: Policy, exception: "PolicyException", today: date) -> Finding:
    verb = "expired" if exception.expires < today else "expires"
    message = (
        f"The exception to the rule {exception.rule} for {quoted(exception.artifact)} {verb} on "
        f"{exception.expires}. Renew it or remove it."
    )
    return warning("policy-exception-expiring", message, policy.name)
