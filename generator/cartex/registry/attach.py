"""Take credentials and status lists into a registry. Each build judges them anew."""

from pathlib import Path

from cartex.core import verify
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.level.check import content_faults, is_credential, result_of
from cartex.core.level.status import bits_of
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Report
from cartex.registry.layout import Registry
from cartex.registry.levels import file_document
from cartex.system.files import read_input


def require_about(credential: JsonObject, subject: Report) -> None:
    refuse_errors(error("level-invalid", why) for why in content_faults(credential, subject))


def attach(registry: Registry, documents: list[JsonObject]) -> list[Path]:
    registry.require_existing()
    for document in documents:
        if is_credential(document):
            require_about(
                document, _subject(registry, result_of(document).get("acx:cartridgeRomDigest"))
            )
        else:
            bits_of(document)
    return [file_document(registry.root, document) for document in documents]


def _subject(registry: Registry, digest: object) -> Report:
    for path in registry.artifact_paths():
        report = verify.verify(read_input(registry.root / path), registry.context)
        if report.ok and report.digest == digest:
            return report
    raise Refused(
        error("release-unknown", "The registry holds no cartridge with the credential's ROM.")
    )
