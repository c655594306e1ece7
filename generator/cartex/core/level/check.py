"""Is a level proven? Only if every check could be made, and passed."""

import base64
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cartex.core.artifacts.description import Section, table
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused
from cartex.core.base.messages import quoted
from cartex.core.base.timestamps import parse_time
from cartex.core.level import rating, status
from cartex.core.level.proof import CONTEXT, issuer_of, signing_key
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.reports import Report, Reportable
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.context import Context

State = Literal["invalid", "revoked", "unresolved", "proven"]
_WORST_FIRST: tuple[State, ...] = ("invalid", "revoked", "unresolved")
_ROUNDING = 0.002
"""How far mu - 3 sigma can be off, when both are written to three places."""
Doubt = tuple[State, str]


@dataclass(frozen=True)
class Level(Reportable):
    state: State
    level: int | None
    tier: str | None
    issuer: str
    benchmark: str | None
    reasons: list[str] = field(default_factory=list)
    """What is wrong, or what is missing."""


def is_credential(document: object) -> bool:
    return status.has_type(document, "OpenBadgeCredential")


def result_of(credential: JsonObject) -> JsonObject:
    result = dig(credential, "credentialSubject", "result", 0)
    return result if isinstance(result, dict) else {}


def namespace_of(did: str) -> str | None:
    """The publisher's name under which a trust registry lists a did:web."""
    host = did.removeprefix("did:web:").lower()
    return (
        ".".join(reversed(host.split(".")))
        if did.startswith("did:web:") and ":" not in host
        else None
    )


def is_own(issuer: str, key: PublicKey | None, subject: Report) -> bool:
    """A name under the publisher's, or above it, has the same keeper."""
    names = sorted((f"{namespace_of(issuer)}.", f"{subject.publisher}.".replace("/", ".")), key=len)
    return names[1].startswith(names[0]) or (key is not None and key.keyid == subject.keyid)


def check_level(credential: JsonObject, subject: Report, context: Context) -> Level:
    """`subject` is the report on the intact cartridge that the credential should be about."""
    result, issuer = result_of(credential), issuer_of(credential)
    doubts: list[Doubt] = [("invalid", why) for why in content_faults(credential, subject)]
    try:
        doubts += [*_evidence(credential, subject), *_authority(credential, subject, context)]
    except Refused as refusal:
        doubts.append(("invalid", str(refusal)))
    if not _is_current(credential, context.now):
        doubts.append(("invalid", "It has expired, or is not valid yet."))
    found = {state for state, _ in doubts}
    state: State = next((state for state in _WORST_FIRST if state in found), "proven")
    level, tier, benchmark = map(result.get, ("acx:acxLevel", "acx:careerTier", "acx:benchmarkId"))
    return Level(
        state,
        int(level) if type(level) in (int, float) and level is not None else None,
        tier if isinstance(tier, str) else None,
        issuer,
        benchmark if isinstance(benchmark, str) else None,
        list(dict.fromkeys(why for _, why in doubts)),
    )


def _number(value: object) -> float:
    """ACX's schema writes these as strings, and its tools as numbers."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str | int | float) and abs(number := float(value)) < 1e9:
            return number
    return math.nan


def content_faults(credential: JsonObject, subject: Report) -> Iterator[str]:
    """What is wrong with it whoever signed it."""
    result, issuer = result_of(credential), issuer_of(credential)
    if not is_credential(credential) or dig(credential, "@context", 0) != CONTEXT:
        yield "It is no Open Badge credential."
    if (digest := result.get("acx:cartridgeRomDigest")) != subject.digest:
        yield f"It is for the ROM {quoted(digest)}, not for this one."
    if is_own(issuer, None, subject) or issuer == dig(credential, "credentialSubject", "id"):
        yield "Its issuer is its subject, or shares a domain with the publisher."
    if status.place_of(credential) is None:
        yield "It has no place in a revocation list."
    mu, sigma, games = (
        _number(result.get(f"acx:{key}")) for key in ("ratingMu", "ratingSigma", "gamesPlayed")
    )
    if math.isnan(mu + sigma + games):
        yield "It lacks mu, sigma or the number of games."
        return
    yield from rating.gate_faults(sigma, games)
    earned = [rating.level_for(mu - 3 * sigma + slack) for slack in (0, -_ROUNDING, _ROUNDING)]
    claim = (result.get("acx:acxLevel"), result.get("acx:careerTier"))
    if (
        claim not in [(n, rating.tier_for(n)) for n in earned]
        or result.get("achievedLevel", claim[1]) != claim[1]
    ):
        yield f"Its mu and sigma earn level {earned[0]}, {rating.tier_for(earned[0])}, not what it claims."


def _evidence(credential: JsonObject, subject: Report) -> Iterator[Doubt]:
    items = credential.get("evidence")
    if not isinstance(items, list) or not items:
        yield "invalid", "It has no evidence."
        return
    for item in items:
        payload = dig(item, "acx:dsseEnvelope", "payload")
        if payload is None:
            yield (
                "unresolved",
                "Some of its evidence is only linked, so its digest can't be checked.",
            )
            continue
        try:
            data = base64.b64decode(str(payload), validate=True)
        except ValueError:
            data = None
        if data is None or digest_of(data) != dig(item, "acx:digestMultibase"):
            yield "invalid", "Some of its evidence doesn't have the digest that it gives."
        elif dig(jsontext.parse(data), "romDigest") not in (None, subject.digest):
            yield "invalid", "Some of its evidence is about another ROM."


def _issuer_keys(issuer: str, context: Context) -> dict[PublicKey, Doubt | None]:
    """The keys that the policy names for this issuer, each with any doubt about it."""
    policy, name = context.policy, namespace_of(issuer)
    keys: dict[PublicKey, Doubt | None] = dict.fromkeys(policy.issuer_keys)
    may_issue = policy.issuers is None or name in policy.issuers
    for entry in policy.registry.keys if policy.registry else ():
        key = PublicKey.from_pem(entry.public_key_pem)
        if key in keys or (may_issue and entry.publisher_id == name):
            keys[key] = None
            if entry.revocation_reason == "key-compromise":
                keys[key] = "invalid", "Its issuer's key was compromised."
            elif not entry.is_current(context.now):
                keys[key] = "unresolved", "Its issuer's key has expired or was retired."
    return keys


def _authority(credential: JsonObject, subject: Report, context: Context) -> Iterator[Doubt]:
    issuer = issuer_of(credential)
    keys = _issuer_keys(issuer, context)
    if dig(credential, "proof", "cryptosuite") == "eddsa-rdfc-2022":
        yield "unresolved", "Its proof is eddsa-rdfc-2022, which Cartex can't check."
    elif not keys:
        yield "unresolved", f"The trust policy names no key for its issuer, {quoted(issuer)}."
    elif (key := signing_key(credential, keys, context.ed25519)) is None:
        yield "invalid", "Its proof doesn't hold under the issuer's key."
    elif is_own(issuer, key, subject):
        yield "invalid", "It was issued with the key that signed the cartridge."
    elif doubt := keys[key]:
        yield doubt
    if place := status.place_of(credential):
        yield from _revocation(issuer, *place, [k for k in keys if keys[k] is None], context)


def _revocation(
    issuer: str, url: str, index: int, keys: list[PublicKey], context: Context
) -> Iterator[Doubt]:
    """A revocation is for good, so an older list beside a newer one can't undo it."""
    is_cleared = False
    for listing in context.policy.status_lists:
        if (listing.get("id"), issuer_of(listing)) == (url, issuer) and signing_key(
            listing, keys, context.ed25519
        ):
            bits = status.bits_of(listing)
            if index < len(bits) * 8 and status.is_set(bits, index):
                yield "revoked", "Its issuer revoked it."
                return
            is_cleared |= index < len(bits) * 8 and _is_current(listing, context.now)
    if not is_cleared:
        yield (
            "unresolved",
            f"No current status list {quoted(url)}, signed by its issuer, was given.",
        )


def _is_current(document: JsonObject, now: datetime) -> bool:
    start, end = (
        parse_time(document.get(key, now.isoformat())) for key in ("validFrom", "validUntil")
    )
    return bool(start and end and start <= now <= end)


def best(levels: Iterable[Level]) -> Level | None:
    """The highest that is proven."""
    return max((x for x in levels if x.state == "proven"), key=lambda x: x.level or 0, default=None)


def level_sections(levels: Iterable[Level]) -> list[Section]:
    rows = (
        (x.state, f"{x.level} ({x.tier})", x.issuer, x.benchmark, " ".join(x.reasons))
        for x in levels
    )
    columns = ("State", "Level", "Issuer", "Benchmark", "Why")
    return table("Levels", columns, rows, "A level that is not proven is only a claim.")
