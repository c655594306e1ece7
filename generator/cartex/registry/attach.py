"""Copy level credentials and status lists into a registry, for `cartex level attach`.

A level credential is a verifier's signed rating of a cartridge. It names the cartridge by the
digest of its ROM, the signed part. A status list says which credentials are revoked. This module
reads the registry's releases and writes new files under `levels/`. It doesn't check who signed a
document, because each build does that with the keys that are accepted then.
"""

from pathlib import Path

from cartex.core import verify
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.level.check import content_faults, is_credential, result_of
from cartex.core.level.status import bits_of
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Report
from cartex.registry.layout import Registry
from cartex.registry.levels import store_document
from cartex.system.files import read_input


def check_credential_content(credential: JsonObject, subject: Report) -> None:
    """Raise `Refused` unless the credential's content is valid for the cartridge `subject`."""
    refuse_errors(error("level-invalid", why) for why in content_faults(credential, subject))


def attach(registry: Registry, documents: list[JsonObject]) -> list[Path]:
    """Store the documents, and return their paths. If any is refused, none is stored."""
    registry.require_existing()
    for document in documents:
        if is_credential(document):
            rom_digest = result_of(document).get("acx:cartridgeRomDigest")
            check_credential_content(document, _find_cartridge(registry, rom_digest))
        else:
            bits_of(document)  # This raises if the list can't be decoded.
    return [store_document(registry.root, document) for document in documents]


def _find_cartridge(registry: Registry, digest: object) -> Report:
    """Return the report of the valid release with this digest, or raise `Refused`."""
    for path in registry.artifact_paths():
        report = verify.verify(read_input(registry.root / path), registry.context)
        if report.ok and report.digest == digest:
            return report
    raise Refused(
        error(
            "release-unknown",
            "The registry doesn't hold the cartridge that the credential rates. Add it first.",
        )
    )
