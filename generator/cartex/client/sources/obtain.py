"""Find a release by name in an Exchange, download it, and decide whether to accept its key.

The first key that this device sees for a publisher is remembered. Another key is accepted only if a
known key signed a rotation to it, or if the user asks for it. This module stores downloads in the
user's cache, and publishers' keys in `sources.json`. It writes nothing to a project.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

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
from cartex.core.trust.context import Context
from cartex.core.verify import Verified
from cartex.system.files import located


@dataclass(frozen=True, slots=True)
class Obtained:
    """A verified artifact, with where it came from and what the user should be told about it."""

    data: bytes
    """The file's bytes. They are left empty unless the file came from an Exchange."""
    verified: Verified
    file_digest: str
    """The digest of the whole file, under which the cache has it. It is empty for a local file."""
    findings: list[Finding]
    exchange: OpenExchange | None = None
    vouched_by: str | None = None
    """The Exchange's name, if it lists the key and the user gave no trust registry of their own."""


def _releases_named(exchange: OpenExchange, spec: Spec) -> list[CatalogEntry]:
    """Return every version of the artifact that `spec` names, whatever its range."""
    releases = exchange.catalog.versions(spec.publisher, spec.id)
    return [release for release in releases if spec.kind in (None, release.kind)]


def pinned_release(exchange: OpenExchange, coordinate: Coordinate, digest: str) -> CatalogEntry:
    """Return a release's catalog entry. Raise `Refused` if it is gone, or has another digest."""
    for release in exchange.catalog.versions(coordinate.publisher, coordinate.id):
        if release.coordinate == coordinate:
            if release.digest != digest:
                message = f"It is pinned at {digest}, but the Exchange now has other content there."
                raise Refused(error("pin-mismatch", message, str(coordinate)))
            return release
    message = "The Exchange no longer lists it. It may have been taken down: stop using it."
    raise Refused(error("release-withdrawn", message, str(coordinate)))


@dataclass
class Obtainer:
    """Finds and downloads releases for one command, and collects the new keys that it accepts."""

    sources: Sources
    context: Context
    """Holds the user's own trust policy, which applies in addition to the Exchange's keys."""
    accept_key: bool = False
    """Whether the user passed --accept-key, to allow a key that is new for its publisher."""
    _new_keys: dict[str, set[str]] = field(default_factory=dict)

    def find(
        self, spec: Spec, source: str | None, expected: Anchor | None = None
    ) -> tuple[OpenExchange, CatalogEntry]:
        """Return the Exchange that has the artifact, and the release that best fits `spec`.

        Without a `source`, every named source is searched, and exactly one must have the artifact.
        `expected` is what a lock file recorded of the Exchange, which must still hold.
        """
        names = [source] if source else sorted(Device.load().named)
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
        return exchanges[name], resolve(spec, releases)

    def obtain(
        self, exchange: OpenExchange, release: CatalogEntry, pinned_keys: Iterable[str] = ()
    ) -> Obtained:
        """Download, verify and cache a release.

        Raise `Refused` if it is withdrawn, or if its key is not accepted. `pinned_keys` are the
        keyids that a lock file lists for the publisher. They count as known keys.
        """
        findings = refuse_errors(status_findings(release))
        data, verified = exchange.download(release)
        policy = self.context.policy
        exchange_keys = exchange.keys_of(release.publisher).registry
        with located(str(release.coordinate)):
            if policy.registry or policy.signer or policy.require_trusted:
                combined_policy = replace(
                    policy, registry=policy.registry or exchange_keys, spare_keys=exchange_keys
                )
                verified = verify.load(data, replace(self.context, policy=combined_policy))
            findings += self._check_key_continuity(exchange, release, set(pinned_keys))
        if listed_key := exchange_keys.find(release.keyid):
            cache.store_key(listed_key)
        vouched_by = exchange.root.name if listed_key and not policy.registry else None
        return Obtained(data, verified, cache.store_artifact(data), findings, exchange, vouched_by)

    def _check_key_continuity(
        self, exchange: OpenExchange, release: CatalogEntry, pinned_keys: set[str]
    ) -> list[Finding]:
        """Refuse an unexplained change of the publisher's key, and return a note on any new key.

        It is not enough that the Exchange lists the new key. Whoever broke into the Exchange could
        otherwise replace any publisher's key.
        """
        publisher, keyid = release.publisher, release.keyid
        known_keys = pinned_keys.union(
            Device.load().publishers.get(publisher, ()), self._new_keys.get(publisher, ())
        )
        if keyid in known_keys:
            return []
        publisher_keys = exchange.keys_of(publisher)
        is_rotation = keyid in publisher_keys.successors(
            publisher, known_keys, self.context.ed25519
        )
        is_accepted_by_user = self.accept_key or self.context.policy.signer is not None
        if known_keys and not is_rotation and not is_accepted_by_user:
            message = (
                f"It is signed by {keyid}, but {publisher} has used {listing(sorted(known_keys), 2)}, "
                "which never signed for that key. Confirm it with the publisher, then pass --accept-key."
            )
            raise Refused(error("key-new", message))
        self._new_keys.setdefault(publisher, set()).add(keyid)
        remark = "An earlier key signed for it" if is_rotation else "It is remembered from now on"
        return [info("key-new", f"This key is new here for {publisher}. {remark}.")]

    def remember_keys(self) -> None:
        """Save the new keys on this device. Call this only once the command has succeeded."""
        with Device.editing() as device:
            for publisher, keyids in self._new_keys.items():
                known_keys = device.publishers.get(publisher, ())
                device.publishers[publisher] = sorted(keyids.union(known_keys))
