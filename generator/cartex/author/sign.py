"""Sign an artifact of any kind, and write the signed file.

Nothing is signed until it passes lint and the secret scan. The signing functions take and return
data in memory. They read the clock and nothing else on the device. Only `write_signed` reads or
writes a file.
"""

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
class SignedArtifact:
    """A signed artifact in memory: the file's bytes, its name, its digest and the signer's keyid."""

    data: bytes
    coordinate: Coordinate
    digest: str
    keyid: str
    findings: tuple[Finding, ...]
    """The warnings and notes from making it."""


def choose_coordinate(kind: Kind, *choices: Identity) -> Coordinate:
    """Take each of the publisher, id and version from the first of `choices` that has it.

    The version has a default. Raise `UsageError` if another is missing, or if any is invalid.
    """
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


def sign(data: bytes, wanted: Identity, signer: Signer, when: datetime) -> SignedArtifact:
    """Sign the artifact in `data` as of `when`, in place of any signature that it has.

    The names that `wanted` gives replace the artifact's own. Raise `Refused` if it fails lint or
    the secret scan, or is a cartridge that was changed after it was signed.
    """
    artifact = read_artifact(data)
    if isinstance(artifact, JsonArtifact):
        return sign_document(artifact.content, wanted, signer, when)
    assert isinstance(artifact, Cartridge)
    # Check any existing signature, so that a tampered cartridge never gets a valid new one.
    artifact.authenticate(device_context())
    refuse_errors(check_profile(artifact, ignore_names=True))  # The names may be replaced below.
    coordinate = choose_coordinate(CARTRIDGE, wanted, artifact.identity)
    draft = Draft.of(artifact)
    if Identity(coordinate.publisher, coordinate.id, coordinate.version) != artifact.identity:
        draft.meta |= identity_meta(coordinate)
        spec = jsontext.parse_object(draft.files[package.PACKAGE_SPEC])
        spec["cartridgeId"] = draft.meta["acx.cartridge_id"]
        draft.files[package.PACKAGE_SPEC] = jsontext.pretty(spec)
    unsigned = draft.to_bytes()
    cartridge = Cartridge(unsigned)
    findings = refuse_errors(fitness(cartridge))
    signed = with_signature(unsigned, cartridge, signer, when)
    return SignedArtifact(
        signed, coordinate, cartridge.digest, signer.public.keyid, tuple(findings)
    )


def identity_meta(coordinate: Coordinate) -> dict[str, str]:
    """Return the metadata keys that name a cartridge.

    The UUID is derived from the coordinate, so that packing again gives the same signed content.
    """
    unique = uuid.uuid5(uuid.NAMESPACE_URL, f"urn:cartex:cartridge:{coordinate}")
    return {
        "acx.publisher_id": coordinate.publisher,
        "acx.artifact_id": coordinate.id,
        "acx.artifact_version": coordinate.version,
        "acx.cartridge_id": f"{coordinate.publisher}/{coordinate.id}@{unique}",
    }


def sign_document(
    content: JsonObject, wanted: Identity, signer: Signer, when: datetime
) -> SignedArtifact:
    """Sign a JSON artifact, which is any kind but a cartridge, in the way that `sign` describes."""
    draft = read_document(content)
    # The document's own id and version must be valid, unless the caller replaces them.
    faults: list[Finding] = []
    if "id" in content and not wanted.id:
        faults += names.check_name(names.DOCUMENT_ID, content["id"], "id")
    if "version" in content and not wanted.version:
        faults += names.check_name(names.VERSION, content["version"], "version")
    refuse_errors(faults)
    coordinate = choose_coordinate(draft.kind, wanted, draft.identity)
    # The rules on lineage need the publisher, which a document holds only in its signature.
    renamed = {
        "id": coordinate.id,
        "version": coordinate.version,
        "integrity": {"publisherId": coordinate.publisher},
    }
    # The placeholders put these three keys first in the signed file.
    document = read_document(
        {"schemaVersion": None, "id": None, "version": None} | content | renamed
    )
    assert isinstance(document, JsonArtifact)
    findings = refuse_errors(fitness(document))
    data = jsontext.pretty(document.signed(signer, coordinate.publisher, when))
    # Refuse a result that nobody could load, such as one that has grown past a size limit.
    load(data, device_context())
    return SignedArtifact(data, coordinate, document.digest, signer.public.keyid, tuple(findings))


def write_signed(signed: SignedArtifact, path: Path, source: Path | None = None) -> None:
    """Write the artifact to `path`, or raise `Refused` if that would destroy an unrelated file.

    It replaces only an empty file, the file `source` that the artifact was made from, or an
    artifact of the same kind that has the same key or the same publisher and id. Apart from
    `source`, it never replaces a cartridge with SAVE rows, the unsigned rows that an agent added.
    """
    if os.path.lexists(path) and not (path.is_file() and _may_replace(path, signed, source)):
        raise already_there(path)
    write_file(path, signed.data)


def _may_replace(path: Path, signed: SignedArtifact, source: Path | None) -> bool:
    if path.stat().st_size == 0 or (source and path.samefile(source)):
        return True
    try:
        old = load(read_input(path), device_context())
        is_related = (
            old.report.keyid == signed.keyid or old.coordinate.series == signed.coordinate.series
        )
    except Refused:
        return False
    if isinstance(old.artifact, Cartridge) and old.artifact.save_rows:
        message = "This file holds SAVE rows, which would be lost. Choose another name."
        raise Refused(error("output-exists", message, str(path)))
    return is_related and old.report.kind == signed.coordinate.kind
