"""Find the rules of one policy file that some content breaks, before any exception is counted.

This module does no I/O.
"""

from collections.abc import Iterator
from typing import NamedTuple

from cartex.core.base.messages import quoted
from cartex.core.policy import matching
from cartex.core.policy.model import PolicyFile
from cartex.core.policy.subject import Subject


class Breach(NamedTuple):
    """One way in which content breaks a rule."""

    rule: str
    reason: str
    where: str = ""
    """The file and line in the content, if the rule is about a part of it."""


def breaches(policy: PolicyFile, subject: Subject) -> Iterator[Breach]:
    """Yield each breach of the policy's rules."""
    yield from _of_origin(policy, subject)
    yield from _of_licenses(policy, subject)
    yield from _of_facts(policy, subject)


def _of_origin(policy: PolicyFile, subject: Subject) -> Iterator[Breach]:
    """Yield the breaches of the rules on who signed the content and where it came from."""
    allow, deny = policy.allow, policy.deny
    if deny.unmanaged and not subject.is_managed:
        yield Breach("unmanaged", "Cartex didn't install it.")
    if subject.keyid is None:
        # Removing a signature must not be a way around a list of signers.
        lists_signers = allow.publishers is not None or allow.keys is not None
        if deny.unsigned or (deny.unsigned is None and lists_signers and subject.is_managed):
            yield Breach("unsigned", "Nobody signed it.")
    else:
        publisher = subject.publisher or ""
        if allow.publishers is not None and not matching.allows_publisher(
            allow.publishers, publisher
        ):
            yield Breach("publishers", f"The publisher {quoted(publisher)} is not listed.")
        if allow.keys is not None and subject.keyid not in allow.keys:
            yield Breach("keys", f"The key {subject.keyid} is not listed.")
    source = subject.source
    if (
        allow.sources is not None
        and source is not None
        and not matching.allows_source(allow.sources, source)
    ):
        shown = matching.normal_source(source) or "its address"  # This form has no password.
        yield Breach("sources", f"No listed source covers {shown.removesuffix('/')}.")


def _of_licenses(policy: PolicyFile, subject: Subject) -> Iterator[Breach]:
    if (allowed := policy.allow.licenses) is None:
        return
    for expression, where in subject.licenses():
        if not expression:
            yield Breach("licenses", "It names no licence.", where)
        elif not matching.allows_license(allowed, expression):
            yield Breach("licenses", f"The licence {quoted(expression)} is not listed.", where)


def _of_facts(policy: PolicyFile, subject: Subject) -> Iterator[Breach]:
    """Yield a breach for each denied fact, and for the first mention of each unlisted host."""
    allowed_hosts, denied = policy.allow.hosts, policy.deny.facts
    if allowed_hosts is None and not denied:
        return
    seen_hosts = set()
    for fact in subject.facts():
        if fact.kind in denied:
            yield Breach(fact.kind, f"It holds {quoted(fact.detail, 160)}.", fact.where)
        if fact.kind == "host" and allowed_hosts is not None and fact.detail not in seen_hosts:
            seen_hosts.add(fact.detail)
            if not matching.allows_host(allowed_hosts, fact.detail):
                yield Breach("hosts", f"The host {quoted(fact.detail)} is not listed.", fact.where)
