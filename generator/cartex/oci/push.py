"""Push a built Exchange: each artifact under its own name, and then the whole as `latest`."""

import hashlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cartex.core import jsontext, verification
from cartex.core.cartridge.attestations import dig
from cartex.core.digests import PREFIX
from cartex.core.exchange.merkle import Manifest, node_path
from cartex.core.exchange.root import ROOT_FILE, SignedRoot, read_root
from cartex.core.exchange.verification import is_artifact_path
from cartex.core.findings import Refused, Unreachable, error, refuse_errors
from cartex.oci import manifests
from cartex.oci.client import Client
from cartex.oci.manifests import EMPTY_CONFIG, Image
from cartex.oci.reference import Reference
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder


@dataclass(frozen=True, slots=True)
class Pushed:
    reference: str
    digest: str
    action: str


def push(path: Path, target: Reference, *, plain_http: bool) -> Iterator[Pushed]:
    if not path.is_dir():
        raise Unreachable(f"There is no folder {path}. `cartex build` makes an Exchange.")
    folder, context = ExchangeFolder(path), device_context()
    refuse_errors(folder.verify(context).findings)
    signed = read_root(folder.fetch(ROOT_FILE, context.limits.document_bytes), context)
    manifest = Manifest(signed.root.manifest, folder.fetch)
    entries = dict(sorted(manifest.entries()))
    images = {}
    for name in filter(is_artifact_path, entries):
        verified = verification.load(manifest.read(name), context)
        image = manifests.artifact_image(verified, *entries[name], path / name)
        images[target.of_artifact(verified.coordinate)] = image

    with (
        closing(Client(target.host, plain_http=plain_http)) as client,
        TemporaryDirectory() as scratch,
    ):
        _require_newer(signed, client.manifest(target), target)
        for at, image in images.items():
            existing = client.manifest(at)
            if existing not in (None, image.manifest):
                message = (
                    "The registry has other bytes under this version, and a version never changes."
                )
                raise Refused(error("coordinate-taken", message, str(at)))
            yield _put(client, at, image, existing)
        archive = Path(scratch, "exchange.tar.gz")
        with archive.open("w+b") as file:
            names = sorted([ROOT_FILE, *entries, *map(node_path, manifest.nodes)])
            manifests.write_archive(((name, (path / name).read_bytes()) for name in names), file)
            file.seek(0)
            digest = PREFIX + hashlib.file_digest(file, "sha256").hexdigest()
        image = manifests.exchange_image(signed, digest, archive.stat().st_size, archive)
        yield _put(client, target, image, client.manifest(target))


def _put(client: Client, at: Reference, image: Image, existing: bytes | None) -> Pushed:
    if existing == image.manifest:
        return Pushed(str(at), image.digest, "unchanged")
    for blob in (EMPTY_CONFIG, image.layer):
        client.put_blob(at.repository, blob)
    client.put_manifest(at, image.manifest)
    return Pushed(str(at), image.digest, "pushed")


def _require_newer(signed: SignedRoot, existing: bytes | None, target: Reference) -> None:
    if existing is None:
        return
    notes = dig(jsontext.parse(existing), "annotations")
    sequence = str(dig(notes, manifests.SEQUENCE))
    if not sequence.isdecimal():
        raise Refused(
            error("output-exists", "This tag holds something other than an Exchange.", str(target))
        )
    if int(sequence) >= signed.root.sequence and notes.get(manifests.ROOT_DIGEST) != signed.digest:
        message = (
            f"The registry has another build with sequence {sequence}, "
            f"and this one has {signed.root.sequence}. Build again."
        )
        raise Refused(error("exchange-rollback", message, str(target)))
