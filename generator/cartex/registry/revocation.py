"""Revoke a publisher's key in a registry, and withdraw the releases that this makes invalid.

This module reads every release, and writes the registry's key files and status files. It deletes no
release.
"""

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
    """Revoke the key, and return the releases that were withdrawn. The registry must be locked.

    If the key is revoked already, it keeps its first date, and a compromise is never changed to a
    milder reason.
    """
    reason = COMPROMISE if entry.revocation_reason == COMPROMISE else reason
    revoked_at = entry.revoked_at or format_time(when)
    revoked = entry.changed(status="revoked", revokedAt=revoked_at, revocationReason=reason)
    registry.keyring.put(revoked, when)
    ledger, withdrawn = Ledger(registry), []
    context = Registry(registry.root).context  # `registry` may have cached the old keys.
    for path in registry.artifact_paths():
        report = verify.verify(read_input(registry.root / path), context)
        coordinate = report.coordinate if report.keyid == entry.keyid and not report.ok else None
        if coordinate and ledger.lifecycle(coordinate).status != "withdrawn":
            explanation = f"Its signing key was revoked ({reason})."
            record_status(registry, ledger, coordinate, "withdrawn", explanation, when)
            withdrawn.append(coordinate)
    return withdrawn


def unknown_key(keyid: str) -> Refused:
    """Return the refusal for a keyid that the registry doesn't list."""
    message = f"The registry doesn't list {keyid}. Give its KEY.pub and --publisher."
    return Refused(error("key-not-accepted", message))
