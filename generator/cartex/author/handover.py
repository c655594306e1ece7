"""Make and open an encrypted bundle, which hands a capsule to named recipients only.

A signed bundle is encrypted, and the ciphertext is signed again by the same key, as an outer bundle.
Anyone can check the outer signature. The inner one stops a third party from signing the ciphertext
as its own work. This module reads files and keys, and keeps all plaintext in memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from cartex.author import encryption
from cartex.author.settings import CapsuleSettings
from cartex.author.sign import SignedArtifact, sign_document
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.artifacts.capsule.bundling import bundle_content
from cartex.core.artifacts.capsule.encrypted import outer_capsule, with_ciphertext
from cartex.core.base.findings import Refused, error
from cartex.core.oacs.reading import RecordFile, read_record_file
from cartex.core.oacs.records import Record
from cartex.core.reports import Identity
from cartex.core.signing.keys import Signer
from cartex.core.trust.context import Context
from cartex.system.files import located, read_input


def encrypt_bundle(
    inner: SignedArtifact,
    recipients: Sequence[str],
    settings: CapsuleSettings,
    signer: Signer,
    when: datetime,
) -> SignedArtifact:
    """Return an outer bundle that shows only `inner`'s coordinate and the metadata in `settings`."""
    name = inner.coordinate
    content, _ = bundle_content([outer_capsule()], when)
    card = {"name": f"Encrypted capsule {name.id}"[:120]} | settings.card()
    body = with_ciphertext(card | content, encryption.encrypt(inner.data, recipients))
    outer = sign_document(body, Identity(name.publisher, name.id, name.version), signer, when)
    return replace(outer, findings=inner.findings)


def read_with_key(paths: Iterable[Path], context: Context, key: Path | None) -> list[Record]:
    """Return the records of all the files, decrypting each encrypted bundle after verifying it.

    Raise `Refused` if a file is invalid, or is encrypted and `key` doesn't open it.
    """
    records: list[Record] = []
    for path in paths:
        with located(path):
            file = read_record_file(read_input(path), context)
            records += _decrypted(file, context, key).records
    return records


def _decrypted(file: RecordFile, context: Context, key: Path | None) -> RecordFile:
    outer = file.bundle
    if not (outer and isinstance(outer.artifact, CapsuleBundle) and outer.artifact.encrypted):
        return file
    if key is None:
        message = "This capsule is encrypted. Give a recipient's private key with --key."
        raise Refused(error("capsule-encrypted", message))
    inner = read_record_file(encryption.decrypt(outer.artifact.encrypted.age, key), context)
    signed_as = (outer.signature.key, outer.coordinate)
    if inner.bundle is None or (inner.bundle.signature.key, inner.bundle.coordinate) != signed_as:
        message = (
            "The encrypted content was not signed by the key and under the name that this file "
            "shows. Ask its author to bundle it again."
        )
        raise Refused(error("signer-mismatch", message))
    return inner
