"""Decide whether a credential proves the level that it claims for a cartridge.

A level is an independent verifier's signed rating of a cartridge's ROM, which is its signed part.
It is proven only if every check could be made, and passed. The checks cover the credential's
content, evidence, signature, revocation and dates.

The caller's `Context` supplies the time, the issuers' keys and their status lists, which say what
has been revoked. Nothing here touches a file or the network.
"""

import base64
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from cartex.core.artifacts.description import Section, table
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused
from cartex.core.base.messages import quoted
from cartex.core.base.timestamps import parse_time
from cartex.core.level import rating, status
from cartex.core.level.proof import CREDENTIAL_CONTEXT, find_signing_key, issuer_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.reports import Report, Reportable
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.context import Context

LevelState = Literal["invalid", "revoked", "unresolved", "proven"]
"""The result of checking a level. It is "unresolved" if no check failed but one couldn't be made."""

_WORST_FIRST: tuple[LevelState, ...] = ("invalid", "revoked", "unresolved")
_ROUNDING_ERROR = 0.002
"""How far mu - 3 * sigma can be off, because a credential gives both to three decimal places."""


class _Problem(NamedTuple):
    """A reason why a level is not proven, and the state that it leads to."""

    state: LevelState
    reason: str


@dataclass(frozen=True)
class Level(Reportable):
    """What a credential claims, and whether that is proven."""

    state: LevelState
    level: int | None
    tier: str | None
    issuer: str
    benchmark: str | None
    reasons: list[str] = field(default_factory=list)
    """Why the level is not proven: what is wrong, or what is missing."""


def is_credential(document: object) -> bool:
    """Return whether a JSON value says that it is an Open Badge, the credential type of a level."""
    return status.has_type(document, "OpenBadgeCredential")


def result_of(credential: JsonObject) -> JsonObject:
    """Return the object that holds a credential's rating and level, or {} if there is none."""
    result = dig(credential, "credentialSubject", "result", 0)
    return result if isinstance(result, dict) else {}


def namespace_of(did: str) -> str | None:
    """Return the publisher name under which a trust registry lists an issuer's keys.

    For `did:web:ci.example.org` that is `org.example.ci`. Return None for an id that is not
    `did:web:` followed by a domain alone.
    """
    domain = did.removeprefix("did:web:").lower()
    if not did.startswith("did:web:") or ":" in domain:
        return None
    return ".".join(reversed(domain.split(".")))


def is_self_issued(issuer: str, key: PublicKey | None, subject: Report) -> bool:
    """Return whether the issuer is not independent of the cartridge's publisher.

    That is so if `key` also signed the cartridge, or if one's domain equals or contains the
    other's, because the same owner then controls both.
    """
    issuer_name = f"{namespace_of(issuer)}."
    publisher_name = f"{subject.publisher}.".replace("/", ".")
    shares_domain = issuer_name.startswith(publisher_name) or publisher_name.startswith(issuer_name)
    return shares_domain or (key is not None and key.keyid == subject.keyid)


def check_level(credential: JsonObject, subject: Report, context: Context) -> Level:
    """Run every check on a credential, and return its level with the worst state that was found.

    `subject` is the report on the intact cartridge that the credential should be about.
    """
    problems = [_Problem("invalid", reason) for reason in content_faults(credential, subject)]
    try:
        problems += [
            *_evidence_problems(credential, subject),
            *_issuer_problems(credential, subject, context),
        ]
    except Refused as refusal:
        problems.append(_Problem("invalid", str(refusal)))
    if not _is_current(credential, context.now):
        problems.append(_Problem("invalid", "The credential has expired, or is not valid yet."))

    states = {problem.state for problem in problems}
    result = result_of(credential)
    level, tier, benchmark = map(result.get, ("acx:acxLevel", "acx:careerTier", "acx:benchmarkId"))
    return Level(
        state=next((state for state in _WORST_FIRST if state in states), "proven"),
        level=int(level) if type(level) in (int, float) and level is not None else None,
        tier=tier if isinstance(tier, str) else None,
        issuer=issuer_of(credential),
        benchmark=benchmark if isinstance(benchmark, str) else None,
        reasons=list(dict.fromkeys(problem.reason for problem in problems)),
    )


def content_faults(credential: JsonObject, subject: Report) -> Iterator[str]:
    """Yield a message for each fault that makes a credential invalid, whoever signed it."""
    result, issuer = result_of(credential), issuer_of(credential)
    if not is_credential(credential) or dig(credential, "@context", 0) != CREDENTIAL_CONTEXT:
        yield "The document is not an Open Badge credential."
    rom_digest = result.get("acx:cartridgeRomDigest")
    if rom_digest != subject.digest:
        yield f"The credential is for the ROM {quoted(rom_digest)}, not for this one."
    subject_id = dig(credential, "credentialSubject", "id")
    if is_self_issued(issuer, None, subject) or issuer == subject_id:
        yield "The credential's issuer is its subject, or shares a domain with the publisher."
    if status.revocation_bit_of(credential) is None:
        yield "The credential names no entry in a revocation list."
    yield from _rating_faults(result)


def _rating_faults(result: JsonObject) -> Iterator[str]:
    """Yield a message if the rating is missing, is too uncertain, or earns another level."""
    mu = _number_or_nan(result.get("acx:ratingMu"))
    sigma = _number_or_nan(result.get("acx:ratingSigma"))
    games = _number_or_nan(result.get("acx:gamesPlayed"))
    if math.isnan(mu + sigma + games):
        yield "The credential lacks mu, sigma or the number of games."
        return
    yield from rating.confidence_faults(sigma, games)

    conservative_rating = mu - 3 * sigma
    possible_levels = [
        rating.level_for(conservative_rating + offset)
        for offset in (-_ROUNDING_ERROR, 0, _ROUNDING_ERROR)
    ]
    claimed_level, claimed_tier = result.get("acx:acxLevel"), result.get("acx:careerTier")
    if (
        claimed_level not in possible_levels
        or claimed_tier != rating.tier_for(int(claimed_level))
        or claimed_tier != result.get("achievedLevel", claimed_tier)
    ):
        earned = rating.level_for(conservative_rating)
        yield (
            f"The credential's mu and sigma earn level {earned} ({rating.tier_for(earned)}), "
            "which is not what it claims."
        )


def _number_or_nan(value: object) -> float:
    """Return `value` as a number, or NaN if it isn't one or its size is a billion or more.

    Strings are accepted, because ACX's schema asks for strings while its tools write numbers.
    """
    if not isinstance(value, str | int | float):
        return math.nan
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return math.nan
    return number if abs(number) < 1e9 else math.nan


def _evidence_problems(credential: JsonObject, subject: Report) -> Iterator[_Problem]:
    """Check that each task's record is embedded, matches its digest and names no other ROM."""
    items = credential.get("evidence")
    if not isinstance(items, list) or not items:
        yield _Problem("invalid", "The credential has no evidence.")
        return
    for item in items:
        payload = dig(item, "acx:dsseEnvelope", "payload")
        if payload is None:
            reason = "Some of the evidence is only linked, so its digest can't be checked."
            yield _Problem("unresolved", reason)
            continue
        try:
            data = base64.b64decode(str(payload), validate=True)
        except ValueError:
            data = None
        if data is None or digest_of(data) != dig(item, "acx:digestMultibase"):
            yield _Problem("invalid", "Some of the evidence doesn't match its digest.")
        elif dig(jsontext.parse(data), "romDigest") not in (None, subject.digest):
            yield _Problem("invalid", "Some of the evidence is about another ROM.")


def _issuer_keys(issuer: str, context: Context) -> dict[PublicKey, _Problem | None]:
    """Map each key that the trust policy names for this issuer to its problem, if it has one."""
    policy, publisher = context.policy, namespace_of(issuer)
    keys: dict[PublicKey, _Problem | None] = dict.fromkeys(policy.issuer_keys)
    may_issue = policy.issuers is None or publisher in policy.issuers
    for entry in policy.registry.keys if policy.registry else ():
        key = PublicKey.from_pem(entry.public_key_pem)
        if key in keys or (may_issue and entry.publisher_id == publisher):
            if entry.revocation_reason == "key-compromise":
                keys[key] = _Problem("invalid", "The issuer's key was compromised.")
            elif not entry.is_current(context.now):
                keys[key] = _Problem("unresolved", "The issuer's key has expired or was retired.")
            else:
                keys[key] = None
    return keys


def _issuer_problems(
    credential: JsonObject, subject: Report, context: Context
) -> Iterator[_Problem]:
    """Check that a current key of the issuer signed the credential, and that it isn't revoked."""
    issuer = issuer_of(credential)
    keys = _issuer_keys(issuer, context)
    if dig(credential, "proof", "cryptosuite") == "eddsa-rdfc-2022":
        reason = (
            "The credential's proof is in the format eddsa-rdfc-2022, which Cartex can't check."
        )
        yield _Problem("unresolved", reason)
    elif not keys:
        reason = f"The trust policy names no key for the issuer, {quoted(issuer)}."
        yield _Problem("unresolved", reason)
    else:
        key = find_signing_key(credential, keys, context.ed25519)
        if key is None:
            reason = "The credential's proof is not a valid signature by the issuer's key."
            yield _Problem("invalid", reason)
        elif is_self_issued(issuer, key, subject):
            reason = "The credential was issued with the key that signed the cartridge."
            yield _Problem("invalid", reason)
        elif key_problem := keys[key]:
            yield key_problem

    if bit := status.revocation_bit_of(credential):
        current_keys = [key for key, problem in keys.items() if problem is None]
        yield from _revocation_problems(issuer, bit, current_keys, context)


def _revocation_problems(
    issuer: str, bit: status.RevocationBit, keys: list[PublicKey], context: Context
) -> Iterator[_Problem]:
    """Look up a credential's bit in each given version of its status list that `keys` signed.

    A revocation is permanent, so a set bit in any version counts, even in an expired one. Only a
    current version can show that the credential is not revoked.
    """
    is_known_unrevoked = False
    for status_list in context.policy.status_lists:
        if status_list.get("id") != bit.list_url or issuer_of(status_list) != issuer:
            continue
        if find_signing_key(status_list, keys, context.ed25519) is None:
            continue
        bits = status.bits_of(status_list)
        if bit.bit_index >= len(bits) * 8:
            continue
        if status.is_set(bits, bit.bit_index):
            yield _Problem("revoked", "The issuer revoked the credential.")
            return
        is_known_unrevoked |= _is_current(status_list, context.now)
    if not is_known_unrevoked:
        reason = (
            "Cartex can't tell whether the credential is revoked. That needs a current copy of "
            f"the status list {quoted(bit.list_url)}, signed by the issuer."
        )
        yield _Problem("unresolved", reason)


def _is_current(document: JsonObject, now: datetime) -> bool:
    """Return whether a document is valid at `now`. An absent date passes, an unreadable one fails."""
    start = parse_time(document.get("validFrom", now.isoformat()))
    end = parse_time(document.get("validUntil", now.isoformat()))
    return bool(start and end and start <= now <= end)


def highest_proven(levels: Iterable[Level]) -> Level | None:
    """Return the highest of the levels that are proven, or None if none is."""
    proven = (level for level in levels if level.state == "proven")
    return max(proven, key=lambda level: level.level or 0, default=None)


def level_sections(levels: Iterable[Level]) -> list[Section]:
    """Return the levels as a table to display, with a row for each."""
    rows = (
        (
            level.state,
            f"{level.level} ({level.tier})",
            level.issuer,
            level.benchmark,
            " ".join(level.reasons),
        )
        for level in levels
    )
    columns = ("State", "Level", "Issuer", "Benchmark", "Why")
    return table("Levels", columns, rows, "A level that is not proven is only a claim.")
