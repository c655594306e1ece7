"""Word the findings with which a device refuses a key or a release, and decide their severity.

`trust_state` states the rules, and looks up what each Exchange (a signed static site of artifacts)
has said. This module does no I/O.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import listing
from cartex.core.exchange.history import ExchangeHistory
from cartex.core.exchange.root import FORGET_FLAG
from cartex.core.trust.registry import TrustedKey

_FORGET_ADVICE = (
    f"If you have reason to disbelieve that Exchange, `cartex source remove ID {FORGET_FLAG}` "
    "drops all that this device has learnt from it."
)
RECOVERY_ADVICE = (
    "Stop using it. When the publisher has released it under a new key, confirm that key with them, "
    "and update or install with --accept-key."
)


def is_binding(
    speaker: ExchangeHistory, current: ExchangeHistory | None, introducers: list[ExchangeHistory]
) -> bool:
    """Return whether what `speaker` says about a release or a key makes it unusable.

    `current` is the Exchange in use, and `introducers` are the one that the device first got it
    from and those at which the user chose it.
    """
    return speaker.added or not introducers or any(speaker is x for x in (current, *introducers))


def weighed(
    finding: Finding,
    speaker: ExchangeHistory,
    current: ExchangeHistory | None,
    introducers: list[ExchangeHistory],
) -> Finding:
    """Return an Exchange's objection as an error if it is binding, and else as a warning."""
    if not is_binding(speaker, current, introducers):
        message = f"{finding.message} (That is not your source for it, so this is only a warning.)"
        return replace(finding, severity="warning", message=message)
    if speaker is current:
        return finding
    return replace(finding, message=f"{finding.message} {_FORGET_ADVICE}")


def revocation_errors(
    history: ExchangeHistory, key: TrustedKey, signed_at: str | None
) -> Iterator[Finding]:
    """Yield an error if the key was stolen, or if it was revoked and didn't sign before that."""
    if key.is_compromised:
        message = f"{history.label} says that its key {key.keyid} was stolen. {RECOVERY_ADVICE}"
        yield error("key-compromised", message)
    elif key.is_revoked and not (
        signed_at
        and key.revoked_at
        and datetime.fromisoformat(signed_at) < datetime.fromisoformat(key.revoked_at)
    ):
        message = f"{history.label} revoked its key {key.keyid}. Use a newly signed version."
        yield error("key-revoked", message)


def distrusted_key(keyid: str) -> Finding:
    """Return the error for a key that the device accepted only because a stolen key named it."""
    message = f"Its key {keyid} was trusted only through a key that was stolen. {RECOVERY_ADVICE}"
    return error("key-compromised", message)


def unexplained_key(publisher: str, keyid: str, known: set[str], distrusted: set[str]) -> Finding:
    """Return the error for a key that neither the device, a rotation nor the user accepts."""
    if keyid in distrusted:
        return distrusted_key(keyid)
    if known <= distrusted:
        cause = (
            f"which is new for {publisher}. Their earlier key was stolen, so it can't vouch for a "
            "new one"
        )
    else:
        used = listing(sorted(known - distrusted), 2)
        cause = f"but {publisher} has used {used}, which never signed for that key"
    advice = "Confirm it with the publisher, then pass --accept-key."
    return error("key-new", f"It is signed by {keyid}, {cause}. {advice}")
