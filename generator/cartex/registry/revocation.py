"""Revoke a key, and withdraw what can no longer stand on it."""

from datetime import datetime

from cartex.core import verify
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import format_time
from cartex.core.trust.registry import TrustedKey
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.status import record_status
from cartex.system.files import read_input

COMPROMISE = "key-compromise"


def revoke(registry: Registry, entry: TrustedKey, reason: str, when: datetime) -> list[Coordinate]:
    """The releases that were withdrawn. Call it with the registry locked.

    A compromise is never softened to another reason, and a revocation keeps its first date.
    """
    reason = COMPROMISE if entry.revocation_reason == COMPROMISE else reason
    since = entry.revoked_at or format_time(when)
    revoked = entry.changed(status="revoked", revokedAt=since, revocationReason=reason)
    registry.keyring.put(revoked, when)
    ledger, withdrawn = Ledger(registry), []
    context = Registry(registry.root).context
    for path in registry.artifact_paths():
        report = verify.verify(read_input(registry.root / path), context)
        at = report.coordinate if report.keyid == entry.keyid and not report.ok else None
        if at and ledger.lifecycle(at).status != "withdrawn":
            why = f"Its signing key was revoked ({reason})."
            record_status(registry, ledger, at, "withdrawn", why, when)
            withdrawn.append(at)
    return withdrawn


def unknown_key(keyid: str) -> Refused:
    message = f"The registry doesn't list {keyid}. Give its KEY.pub and --publisher."
    return Refused(error("key-not-accepted", message))
