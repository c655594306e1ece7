"""Apply a project's policies to what is already in its skills folders, for `audit`.

A policy may have been added or tightened since the install, or an exception may have expired. This
module reads the user's cache of downloaded releases and the skills folders, and writes nothing.
"""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from cartex.client.install.content import InstallContent
from cartex.client.install.failures import Failure, recording_failure
from cartex.core.base.findings import Finding, Refused, error, passes
from cartex.core.policy.evaluator import Policies
from cartex.core.policy.subject import Subject
from cartex.system.plain_folder import read_plain_folder


def release_findings(
    policies: Policies, content: InstallContent | None, origin: str | None, now: datetime
) -> list[Finding]:
    """Return what the policies say of an installed release. `origin` is None if it is unknown."""
    if content is None:
        message = (
            "The policy could not be applied, because this device no longer has the release. "
            "Install it again."
        )
        return [error("install-unchecked", message)]
    return policies.check(replace(content.subject, source=origin), now)


def lists_sources(policies: Policies) -> bool:
    """Return whether any of the policies has a rule on sources."""
    return any(policy.rules.allow.sources is not None for policy in policies.files)


def unmanaged_failures(policies: Policies, paths: list[Path], now: datetime) -> list[Failure]:
    """Return a failure for each skill that Cartex didn't install, if a policy refuses it."""
    failures: list[Failure] = []
    for path in paths if policies else ():
        with recording_failure(path, failures):
            folder = read_plain_folder(path)
            subject = Subject.of_folder(folder, source=None, is_managed=False)
            if not passes(findings := [*policies.check(subject, now), *folder.unread]):
                raise Refused(*findings)
    return failures
