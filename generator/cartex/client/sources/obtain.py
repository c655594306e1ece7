"""From a name to a verified artifact, signed by a key that this device has reason to accept."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import resolve, standing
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
    data: bytes
    verified: Verified
    file: str
    """The digest under which the cache has it."""
    findings: list[Finding]
    exchange: OpenExchange | None = None
    vouched_by: str | None = None


def releases_in(exchange: OpenExchange, spec: Spec) -> list[CatalogEntry]:
    found = exchange.catalog.versions(spec.publisher, spec.id)
    return [release for release in found if spec.kind in (None, release.kind)]


def pinned_release(exchange: OpenExchange, at: Coordinate, digest: str) -> CatalogEntry:
    for release in exchange.catalog.versions(at.publisher, at.id):
        if release.coordinate == at:
            if release.digest != digest:
                message = f"It is pinned at {digest}, but the Exchange now has other content there."
                raise Refused(error("pin-mismatch", message, str(at)))
            return release
    message = "The Exchange no longer lists it. It may have been taken down: stop using it."
    raise Refused(error("release-withdrawn", message, str(at)))


@dataclass
class Obtainer:
    sources: Sources
    context: Context
    """The user's own demands, which hold besides the Exchange's keys."""
    accept_key: bool = False
    _new_keys: dict[str, set[str]] = field(default_factory=dict)

    def find(
        self, spec: Spec, given: str | None, expected: Anchor | None = None
    ) -> tuple[OpenExchange, CatalogEntry]:
        """With no source given, exactly one of the named ones must have the name."""
        places = [given] if given else sorted(Device.load().named)
        if not places:
            raise UsageError("Say where from with --from, or `cartex source add` a source.")
        opened = {place: self.sources.open(place, expected=expected) for place in places}
        offers = {place: found for place in places if (found := releases_in(opened[place], spec))}
        if not offers:
            message = f"There is no such {spec.kind or 'artifact'} in {listing(places)}. Try `cartex search`."
            raise Refused(error("release-unknown", message, f"{spec.publisher}/{spec.id}"))
        if len(offers) > 1:
            raise UsageError(f"Several sources have {spec}: {listing(offers)}. Choose with --from.")
        ((place, releases),) = offers.items()
        return opened[place], resolve(spec, releases)

    def obtain(
        self, exchange: OpenExchange, release: CatalogEntry, pinned_keys: Iterable[str] = ()
    ) -> Obtained:
        """`pinned_keys` are the publisher's keys by a lock file."""
        findings = refuse_errors(standing(release))
        data, verified = exchange.download(release)
        policy, keys = self.context.policy, exchange.keys_of(release.publisher).registry
        with located(str(release.coordinate)):
            if policy.registry or policy.signer or policy.require_trusted:
                demands = replace(policy, registry=policy.registry or keys, spare_keys=keys)
                verified = verify.load(data, replace(self.context, policy=demands))
            findings += self._continuity(exchange, release, set(pinned_keys))
        if accepted := keys.find(release.keyid):
            cache.keep_key(accepted)
        vouched_by = exchange.root.name if accepted and not policy.registry else None
        return Obtained(data, verified, cache.keep(data), findings, exchange, vouched_by)

    def _continuity(
        self, exchange: OpenExchange, release: CatalogEntry, pinned: set[str]
    ) -> list[Finding]:
        """The operator's word is not enough for a new key, or a broken Exchange could swap any."""
        name, keyid = release.publisher, release.keyid
        known = pinned | {*Device.load().publishers.get(name, ()), *self._new_keys.get(name, ())}
        if keyid in known:
            return []
        signed_for = exchange.keys_of(name).successors(name, known, self.context.ed25519)
        is_demanded = self.context.policy.signer is not None
        if known and keyid not in signed_for and not (self.accept_key or is_demanded):
            message = (
                f"It is signed by {keyid}, but {name} has used {listing(sorted(known), 2)}, which never "
                "signed for that key. Confirm it with the publisher, then pass --accept-key."
            )
            raise Refused(error("key-new", message))
        self._new_keys.setdefault(name, set()).add(keyid)
        why = (
            "An earlier key signed for it"
            if keyid in signed_for
            else "It is remembered from now on"
        )
        return [info("key-new", f"This key is new here for {name}. {why}.")]

    def remember_keys(self) -> None:
        """Call it once the command has succeeded."""
        with Device.editing() as device:
            for name, keyids in self._new_keys.items():
                device.publishers[name] = sorted(keyids.union(device.publishers.get(name, ())))
