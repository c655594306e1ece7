"""Check an installed release as a whole, for `audit`: its key, its status and the policies.

These hold in whichever folder the release is installed. This module reads the cache, and may
contact Exchanges and repositories. It writes nothing to the project.
"""

from dataclasses import replace
from typing import NamedTuple

from cartex.client.install.auditing import policy_audit
from cartex.client.install.content import content_of
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import GitEntry, LockEntry
from cartex.client.install.lock_file.locked import (
    confirmed_origin,
    load_from_cache,
    require_matches_lock,
)
from cartex.client.install.project import Project
from cartex.client.install.receipts import ReleasePin
from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.obtain import pinned_release
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import status_findings
from cartex.core.base.findings import Finding, Unreachable, error, passes
from cartex.core.trust.context import Context
from cartex.core.trust.registry import TrustRegistry


class ReleaseCheck(NamedTuple):
    """What is true of a release in whichever folder it is installed."""

    findings: list[Finding]
    lacks_status: bool
    """Whether it is signed, and no Exchange said what has become of it."""
    lacks_origin: bool = False
    """Whether a policy has a rule on sources, and the release's source is unknown."""


class ReleaseChecker:
    """Checks each release only once, and collects its true content in `evidence`."""

    def __init__(
        self,
        project: Project,
        sources: Sources | None,
        context: Context,
        source: str | None,
        git: GitReader,
    ) -> None:
        self.project, self.sources, self.context, self.source = project, sources, context, source
        self.git, self.evidence = git, Evidence(project, sources, source, git)
        self.device = sources.device if sources else Device.load()
        self.checked: dict[ReleasePin, ReleaseCheck] = {}

    def check(self, pin: ReleasePin) -> ReleaseCheck:
        """Return what is known against a release, and which checks could not be made."""
        if pin not in self.checked:
            self.checked[pin] = self._check_release(pin) if pin.keyid else self._check_unsigned(pin)
        return self.checked[pin]

    def _check_release(self, pin: ReleasePin) -> ReleaseCheck:
        """Check a release's key and status, and give `evidence` its signed content if possible."""
        assert pin.keyid
        findings = _revocation_errors(pin.keyid, self.context.policy.registry)
        entry, has_status = self.project.entries.get(pin.owner), False
        failures: list[Failure] = []
        with recording_failure(pin, failures):
            if entry and entry.pin == pin:
                if self.sources:
                    has_status = True
                    self._check_with_source(entry, self.sources, findings)
                elif passes(findings) and cache.read_artifact(entry.file):
                    self.evidence.add(content_of(load_from_cache(entry, self.context)))
            elif entry or not self._has_enough_for(pin):
                has_status = self._check_unlocked(pin, findings)
        for failure in failures:
            findings += failure.findings
            has_status &= not isinstance(failure.problem, Unreachable)
        codes = {finding.code for finding in findings}
        findings += [each for each in self._remembered_objections(pin) if each.code not in codes]
        return self._with_policies(pin, findings, lacks_status=not has_status)

    def _check_unsigned(self, pin: ReleasePin) -> ReleaseCheck:
        """Check content from git against its commit. It has no key, and nobody can withdraw it."""
        entry, failures = self.project.git_entries.get(pin.owner), list[Failure]()
        if entry and entry.pin == pin and self.sources:
            with recording_failure(pin, failures):
                self.evidence.add(self.git.pinned(entry, self.project.url_of(entry)).content)
        findings = [finding for failure in failures for finding in failure.findings]
        return self._with_policies(pin, findings, lacks_status=False)

    def _with_policies(
        self, pin: ReleasePin, findings: list[Finding], *, lacks_status: bool
    ) -> ReleaseCheck:
        if not (policies := self.project.policies):
            return ReleaseCheck(findings, lacks_status)
        content, origin = self.evidence.content(pin), self._origin(pin)
        if content or passes(findings):
            findings += policy_audit.release_findings(policies, content, origin, self.context.now)
        lacks_origin = origin is None and policy_audit.lists_sources(policies)
        return ReleaseCheck(findings, lacks_status, lacks_origin)

    def _has_enough_for(self, pin: ReleasePin) -> bool:
        """Return whether this device has a release's receipts, or for a policy its whole content."""
        return bool(
            self.evidence.content(pin) if self.project.policies else self.evidence.is_known(pin)
        )

    def _origin(self, pin: ReleasePin) -> str | None:
        """Return the place that a locked release comes from, or None if it is not locked."""
        entry = self.project.all_entries.get(pin.owner)
        if entry is None or entry.pin != pin:
            return None
        if isinstance(entry, GitEntry):
            return self.project.url_of(entry)
        location = self.device.locate(self.source or self.project.source_of(entry))
        return confirmed_origin(entry, location, self.device)

    def _remembered_objections(self, pin: ReleasePin) -> list[Finding]:
        """Return what this device has learnt against a release, in any project or command."""
        entry = self.project.entries.get(pin.owner)
        source = entry.exchange if entry and entry.pin == pin else None
        assert pin.keyid
        revocations, others = self.device.objections(pin.coordinate, pin.digest, pin.keyid, source)
        if self.project.is_inherited and entry is None:
            # The first release passed a cartridge that came from a file, whatever its status.
            others = [replace(finding, severity="warning") for finding in others]
        return revocations + others

    def _revocations(self, pin: ReleasePin, exchange: OpenExchange) -> list[Finding]:
        """Learn a publisher's keys from an Exchange, and return the revocations of this one."""
        assert pin.keyid
        exchange.keys_of(pin.publisher)
        release = (pin.coordinate, pin.digest, pin.keyid)
        return self.device.objections(*release, exchange.anchor).revocations

    def _check_with_source(
        self, entry: LockEntry, sources: Sources, findings: list[Finding]
    ) -> None:
        """Add to `findings` what the Exchange says of a locked release and its key."""
        exchange = sources.open(
            self.source or self.project.source_of(entry), expected=entry.exchange
        )
        findings += self._revocations(entry.pin, exchange)
        release = pinned_release(exchange, entry.coordinate, entry.digest)
        findings += status_findings(release)
        if passes(findings):
            verified = exchange.download(release).verified
            require_matches_lock(entry, verified)
            self.evidence.add(content_of(verified))

    def _check_unlocked(self, pin: ReleasePin, findings: list[Finding]) -> bool:
        """Look in every source for a release that only a receipt names. Return whether one has it."""
        for exchange, release in self.evidence.listings(pin):
            findings += self._revocations(pin, exchange)
            status = status_findings(release)
            if self.project.is_inherited and pin.owner not in self.project.entries:
                # The first release passed a cartridge that came from a file, whatever its status.
                status = [replace(finding, severity="warning") for finding in status]
            findings += status
            if passes(findings):
                self.evidence.add(content_of(exchange.download(release).verified))
            return True
        return False


def _revocation_errors(keyid: str, registry: TrustRegistry | None) -> list[Finding]:
    key = registry.find(keyid) if registry else None
    if key and key.revocation_reason == "key-compromise":
        message = "Your trust registry says that its key was stolen. Uninstall it."
        return [error("key-compromised", message, keyid)]
    if key and key.is_revoked:
        message = "Your trust registry has revoked its key. Update to a newly signed version."
        return [error("key-revoked", message, keyid)]
    return []
