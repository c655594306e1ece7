"""Sign an artifact of any kind. Nothing is signed until it passes lint and the secret scan."""

import os
import uuid
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cartex.author.cartridge_file import Draft, with_signature
from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.lint import check_profile
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.reading import read_artifact, read_document
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, UsageError, error, refuse_errors
from cartex.core.base.kinds import CARTRIDGE, Kind
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Identity
from cartex.core.review.lint import fitness
from cartex.core.signing.keys import Signer
from cartex.core.verify import load
from cartex.system.context import device_context
from cartex.system.files import already_there, read_input, write_file


@dataclass(frozen=True, slots=True)
class Signed:
    data: bytes
    coordinate: Coordinate
    digest: str
    keyid: str
    findings: tuple[Finding, ...]


def settle(kind: Kind, *choices: Identity) -> Coordinate:
    """Each name from the first of `choices` that gives it."""
    publisher = next((c.publisher for c in choices if c.publisher), None)
    name = next((c.id for c in choices if c.id), None)
    version = next((c.version for c in choices if c.version), names.DEFAULT_VERSION)
    if publisher is None:
        raise UsageError("Name the publisher with --publisher, such as com.example.")
    if name is None:
        raise UsageError("There is no name to make an id from. Give one with --id.")
    return Coordinate(
        kind.name,
        names.require_name(names.PUBLISHER, publisher, "publisher"),
        names.require_name(kind.id_pattern, name, "id"),
        names.require_name(names.VERSION, version, "version"),
    )


def sign(data: bytes, wanted: Identity, signer: Signer, when: datetime) -> Signed:
    artifact = read_artifact(data)
    if isinstance(artifact, JsonArtifact):
        return sign_document(artifact.content, wanted, signer, when)
    assert isinstance(artifact, Cartridge)
    artifact.authenticate(device_context())  # Signing must not launder a tampered cartridge.
    refuse_errors(check_profile(artifact, ignore_names=True))  # The names may be replaced below.
    at = settle(CARTRIDGE, wanted, artifact.identity)
    draft = Draft.of(artifact)
    if Identity(at.publisher, at.id, at.version) != artifact.identity:
        draft.meta |= identity_meta(at)
        spec = jsontext.parse_object(draft.files[package.PACKAGE_SPEC])
        spec["cartridgeId"] = draft.meta["acx.cartridge_id"]
        draft.files[package.PACKAGE_SPEC] = jsontext.pretty(spec)
    unsigned = draft.to_bytes()
    cartridge = Cartridge(unsigned)
    findings = refuse_errors(fitness(cartridge))
    signed = with_signature(unsigned, cartridge, signer, when)
    return Signed(signed, at, cartridge.digest, signer.public.keyid, tuple(findings))


def identity_meta(at: Coordinate) -> dict[str, str]:
    """The UUID follows from the coordinate, so that packing again gives the same ROM."""
    unique = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:cartex:cartridge:{at}")
    return {
        "acx.publisher_id": at.publisher,
        "acx.artifact_id": at.id,
        "acx.artifact_version": at.version,
        "acx.cartridge_id": f"{at.publisher}/{at.id}@{unique}",
    }


def sign_document(content: JsonObject, wanted: Identity, signer: Signer, when: datetime) -> Signed:
    draft = read_document(content)
    own = draft.identity
    refuse_errors(
        fault
        for key, pattern, given in (
            ("id", names.DOCUMENT_ID, wanted.id),
            ("version", names.VERSION, wanted.version),
        )
        if key in content and not given
        for fault in names.check_name(pattern, content[key], key)
    )
    at = settle(draft.kind, wanted, own)
    # The rules on lineage need the publisher, which a document holds only in its signature.
    renamed = {"id": at.id, "version": at.version, "integrity": {"publisherId": at.publisher}}
    document = read_document(
        {"schemaVersion": None, "id": None, "version": None} | content | renamed
    )
    assert isinstance(document, JsonArtifact)
    findings = refuse_errors(fitness(document))
    data = jsontext.pretty(document.signed(signer, at.publisher, when))
    load(data, device_context())  # Past a limit, say: then nobody could read it.
    return Signed(data, at, document.digest, signer.public.keyid, tuple(findings))


def write_signed(signed: Signed, path: Path, source: Path | None = None) -> None:
    """Write to `path`, if it is free, the source itself, or an earlier result of the same work."""
    if os.path.lexists(path) and not (path.is_file() and _may_replace(path, signed, source)):
        raise already_there(path)
    write_file(path, signed.data)


def _may_replace(path: Path, signed: Signed, source: Path | None) -> bool:
    if path.stat().st_size == 0 or (source and path.samefile(source)):
        return True
    try:
        old = load(read_input(path), device_context())
        same_work = (
            old.report.keyid == signed.keyid or old.coordinate.series == signed.coordinate.series
        )
    except Refused:
        return False
    if isinstance(old.artifact, Cartridge) and old.artifact.save_rows:
        message = "It holds SAVE rows, which would be lost. Choose another name."
        raise Refused(error("output-exists", message, str(path)))
    return same_work and old.report.kind == signed.coordinate.kind
