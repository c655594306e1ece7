"""Make a bundle: one signed JSON file that holds a capsule and the records that it names.

A capsule is context that one agent hands to another, in the OACS format. This module reads the
clock and returns the bundle as bytes. It reads only the recipients' keys, and writes no file.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from cartex.author.settings import CapsuleSettings
from cartex.author.sign import SignedArtifact, sign_document
from cartex.core.artifacts.capsule.bundling import bundle_content, choose_capsule
from cartex.core.base.findings import warning
from cartex.core.oacs.records import Record
from cartex.core.reports import Identity
from cartex.core.signing.keys import Signer
from cartex.system import clock


def bundle(
    records: list[Record],
    wanted: Identity,
    settings: CapsuleSettings,
    signer: Signer,
    when: datetime,
    *,
    capsule_id: str | None = None,
    recipients: Sequence[str] = (),
) -> SignedArtifact:
    """Return the signed bundle of the capsule among `records`, under the names in `wanted`.

    `capsule_id` picks one capsule if there are several. Its purpose becomes the bundle's name and
    description, unless `settings` gives them. Raise `Refused` if the capsule is invalid or expired,
    or lacks a record that `settings` doesn't allow to be missing. With `recipients`, which are as in
    `encryption.encrypt`, only they can read the capsule, its purpose included.
    """
    content, findings = bundle_content(
        records, clock.now(), capsule_id=capsule_id, allow_missing=settings.allow_missing
    )
    purpose = " ".join(choose_capsule(records, capsule_id).data["purpose"].split())
    name = purpose if 3 <= len(purpose) <= 120 else f"Capsule {wanted.id}"[:120]
    card = {"name": name, "description": purpose[:2000]} | settings.card()
    signed = sign_document(card | content, wanted, signer, when)
    if recipients:
        from cartex.author.handover import encrypt_bundle  # Few bundles need the age library.

        inner = replace(signed, findings=tuple(findings))
        return encrypt_bundle(inner, recipients, settings, signer, when)
    not_encrypted = warning(
        "bundle-readable",
        "This bundle is signed, not encrypted. Whoever gets it can read all of it.",
    )
    return replace(signed, findings=(*findings, not_encrypted))
