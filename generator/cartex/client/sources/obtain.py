"""Find a release by name in an Exchange, download it, and decide whether this device accepts it.

Every artifact that is installed or saved passes through `Obtainer.admit`, whether it comes from an
Exchange, the cache or a file. That applies what the device has learnt: withdrawals, takedowns,
revocations, and the keys of its publisher. It also enforces the policy files. Unsigned content
passes through `Obtainer.allow` instead, which enforces only the policy files.

This module reads Exchanges from the network or the disk, and may run a credential helper to log in.
It stores admitted downloads in the user's cache, and accepted keys in the device's state. It writes
nothing to a project.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import resolve, status_findings
from cartex.core import verify
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, UsageError, error, info, refuse_errors
from cartex.core.base.messages import listing
from cartex.core.base.specs import Spec
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.catalog import CatalogEntry
from cartex.core.exchange.trust_state import KeyChain
from cartex.core.policy.evaluator import Policies
from cartex.core.policy.subject import Subject
from cartex.core.trust.context import Context
from cartex.core.verify import Verified
from cartex.system.files import located


@dataclass(frozen=True, slots=True)
class Obtained:
    """A verified artifact, with where it came from and what the user should be told about it."""

    data: bytes
    """The file's bytes. They are left empty if the file came from the cache."""
    verified: Verified
    file_digest: str
    """The digest of the whole file, under which the cache has it. It is empty for a local file."""
    findings: list[Finding]
    exchange: OpenExchange | None = None
    vouched_by: str | None = None
    """The Exchange's name, if it lists the key and the user gave no trust registry of their own."""


def _releases_named(exchange: OpenExchange, spec: Spec) -> list[CatalogEntry]:
    """Return every version of the artifact that `spec` names, whatever its range."""
    releases = exchange.versions(spec.publisher, spec.id)
    return [release for release in releases if spec.kind in (None, release.kind)]


def pinned_release(exchange: OpenExchange, coordinate: Coordinate, digest: str) -> CatalogEntry:
    """Return a release's catalog entry. Raise `Refused` if it is gone, or has another digest."""
    return exchange.pinned(coordinate, digest)


@dataclass
class Obtainer:
    """Finds and downloads releases for one command, and collects the new keys that it accepts."""

    sources: Sources
    context: Context
    """Holds the user's own trust policy, which applies in addition to the Exchange's keys."""
    policies: Policies
    """The policy files that apply where the content is to go."""
    accept_key: bool = False
    """Whether the user passed --accept-key, to allow a key that is new for its publisher."""
    _new_keys: dict[str, KeyChain] = field(default_factory=dict)
    _key_sources: list[tuple[str, KeyChain, Anchor | None]] = field(default_factory=list)
    _chosen: set[str] = field(default_factory=set)
    """The locations of the Exchanges that the user named, and not those that a lock file named."""

    def find(
        self, spec: Spec, source: str | None, expected: Anchor | None = None
    ) -> tuple[OpenExchange, CatalogEntry]:
        """Return the Exchange that has the artifact, and the release that best fits `spec`.

        Without a `source`, every named source is searched, and exactly one must have the artifact.
        `expected` is what a lock file recorded of the Exchange, which must still hold.
        """
        names = [source] if source else sorted(self.sources.device.named)
        if not names:
            raise UsageError("Name a source with --from, or add one with `cartex source add`.")
        exchanges = {name: self.sources.open(name, expected=expected) for name in names}
        matches = {
            name: releases
            for name, exchange in exchanges.items()
            if (releases := _releases_named(exchange, spec))
        }
        if not matches:
            message = f"There is no such {spec.kind or 'artifact'} in {listing(names)}. Try `cartex search`."
            raise Refused(error("release-unknown", message, f"{spec.publisher}/{spec.id}"))
        if len(matches) > 1:
            raise UsageError(
                f"Several sources have {spec}: {listing(matches)}. Choose with --from."
            )
        name, releases = matches.popitem()
        if expected is None:
            self._chosen.add(exchanges[name].location)
        return exchanges[name], resolve(spec, releases)

    def obtain(
        self, exchange: OpenExchange, release: CatalogEntry, pinned_keys: Iterable[str] = ()
    ) -> Obtained:
        """Download, verify and cache a release.

        Raise `Refused` if it is withdrawn, or if `admit` refuses it. `pinned_keys` are the
        publisher's keyids in a lock file.
        """
        refuse_errors(status_findings(release))
        data, verified = exchange.download(release)
        # The Exchange may have been rebuilt during the download, so look at the status again.
        release = exchange.pinned(release.coordinate, release.digest)
        findings = refuse_errors(status_findings(release))
        policy = self.context.policy
        exchange_keys = exchange.keys_of(release.publisher).registry
        with located(str(release.coordinate)):
            if policy.registry or policy.signer or policy.require_trusted:
                combined_policy = replace(
                    policy, registry=policy.registry or exchange_keys, spare_keys=exchange_keys
                )
                verified = verify.load(data, replace(self.context, policy=combined_policy))
            findings += self.admit(verified, exchange.location, pinned_keys, exchange.anchor)
        if exchange.location in self._chosen:
            choice = (exchange.anchor, release.coordinate, release.digest, release.keyid)
            self.sources.device.update(lambda each: each.trust.learn_choice(*choice), save=False)
        if listed_key := exchange_keys.find(release.keyid):
            cache.store_key(listed_key)
        vouched_by = exchange.root.name if listed_key and not policy.registry else None
        return Obtained(data, verified, cache.store_artifact(data), findings, exchange, vouched_by)

    def admit(
        self,
        verified: Verified,
        location: str,
        pinned_keys: Iterable[str] = (),
        source: Anchor | None = None,
    ) -> list[Finding]:
        """Check an artifact against the policies and all that this device has learnt. Return notes.

        `obtain` calls this. Call it directly for an artifact from a file or from the cache. Raise
        `Refused` if the release was withdrawn or taken down, if its key was revoked, if a policy
        refuses it, or if its key is new for its publisher and neither a rotation nor the user
        explains that.

        `location` is the address or absolute path that it was fetched from. `pinned_keys` are the
        publisher's keyids in a lock file. They count only if the device remembers no key for the
        publisher. `source` is the Exchange that the artifact came from, or that the lock file names.
        """
        trust, signature = self.sources.device.trust, verified.signature
        publisher, keyid, locked_keys = signature.publisher, signature.key.keyid, set(pinned_keys)
        has_consent = self.accept_key or bool(self.context.policy.signers)
        release = (verified.coordinate, verified.artifact.digest, keyid, signature.signed_at)
        findings = refuse_errors(trust.objections(*release, source, has_consent=has_consent))
        findings += self.allow(Subject.of_verified(verified, source=location))
        accepted = self._new_keys.setdefault(publisher, {})
        is_first = not (accepted or trust.publishers.get(publisher))
        chain = trust.keys_to_remember(
            publisher,
            keyid,
            source,
            locked_keys=locked_keys,
            accepted=accepted,
            has_consent=has_consent,
        )
        if not chain:
            return findings
        accepted |= chain
        self._key_sources.append((publisher, chain, source))
        if keyid in locked_keys and not trust.publishers.get(publisher):
            return findings
        # The chain maps each new key to the earlier key that signed for it, or to None.
        is_rotation = chain[keyid] and (locked_keys or not is_first)
        remark = "An earlier key signed for it" if is_rotation else "It is remembered from now on"
        return [*findings, info("key-new", f"This key is new here for {publisher}. {remark}.")]

    def allow(self, subject: Subject) -> list[Finding]:
        """Raise `PolicyViolation` unless every policy allows the content. Return their notes."""
        return self.policies.enforce(subject, self.context.now)

    def remember_keys(self) -> None:
        """Save the new keys on this device. Call this only once the command has succeeded."""
        for publisher, chain, source in self._key_sources:
            self.sources.device.update(partial(_remember, publisher, chain, source), save=False)
        self._key_sources.clear()
        self.sources.device.save()


def _remember(publisher: str, chain: KeyChain, source: Anchor | None, device: Device) -> bool:
    return device.trust.remember_keys(publisher, chain, source)
