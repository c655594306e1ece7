"""A verified Exchange as OCI images, ready for a registry or a layout."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import PREFIX
from cartex.core.base.findings import Refused, Unreachable, error, refuse_errors
from cartex.core.exchange.catalog import LevelsFile
from cartex.core.exchange.merkle import Entry, Manifest
from cartex.core.exchange.root import ROOT_FILE, SignedRoot, read_root
from cartex.core.exchange.verification import is_artifact_path, load_listed
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.signing.keys import PublicKey, Signer
from cartex.oci import manifests
from cartex.oci.archive import member_order, write_archive
from cartex.oci.manifests import Image
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder


@dataclass(frozen=True, slots=True)
class Sent:
    reference: str
    digest: str
    action: str
    """pushed or unchanged."""


class Shipment:
    """`signer_for` gets the root's key, and gives the one for the Sigstore bundles, if any."""

    def __init__(
        self,
        path: Path,
        scratch: Path,
        signer_for: Callable[[PublicKey], Signer | None],
        *,
        referrers: bool = True,
    ) -> None:
        if not path.is_dir():
            raise Unreachable(f"There is no folder {path}. `cartex build` makes an Exchange.")
        folder, context = ExchangeFolder(path), device_context()
        refuse_errors(folder.verify(context).findings)
        self._path, self._scratch, self._referrers = path, scratch, referrers
        self.signed = read_root(folder.fetch(ROOT_FILE, context.limits.document_bytes), context)
        self._signer = signer_for(self.signed.signature.key) if referrers else None
        self._manifest = Manifest(self.signed.root.manifest, folder.fetch)
        self.artifacts: dict[Coordinate, Image] = {}
        for name, entry in sorted(self._manifest.entries()):
            if is_artifact_path(name):
                data = self._manifest.read_entry(name, entry)
                verified = load_listed(name, data, self._manifest, context)
                self.artifacts[verified.coordinate] = self._signed(
                    manifests.artifact_image(verified, entry, path / name),
                    verified.signature.envelope,
                    LevelsFile.of(self._manifest, verified.artifact.digest).credentials,
                )

    def _signed(self, image: Image, envelope: JsonObject, levels: list[JsonObject]) -> Image:
        if not self._referrers:
            return image
        image = image.with_envelope(envelope)
        for credential in levels:
            image = image.with_level(credential)
        return image.with_bundle(envelope, self._signer) if self._signer else image

    def pack_exchange(self) -> Image:
        archive, names = self._scratch / "exchange.tar.gz", member_order(self._manifest)
        with archive.open("w+b") as file:
            write_archive(((name, (self._path / name).read_bytes()) for name in names), file)
            size = file.tell()
            file.seek(0)
            entry = Entry(PREFIX + hashlib.file_digest(file, "sha256").hexdigest(), size)
        image = manifests.exchange_image(self.signed, entry, archive)
        return self._signed(image, self.signed.signature.envelope, [])


def tag_taken(where: str) -> Refused:
    message = "Other bytes stand under this version, and a version never changes."
    return Refused(error("coordinate-taken", message, where))


def require_newer(signed: SignedRoot, existing: bytes | None, where: str) -> None:
    """Refuse to put this Exchange in the place of a later one, or of anything else."""
    if existing is None:
        return
    notes = dig(jsontext.parse(existing), "annotations")
    sequence = str(dig(notes, manifests.SEQUENCE))[:20]
    if not sequence.isdecimal():
        raise Refused(
            error("output-exists", "This tag holds something other than an Exchange.", where)
        )
    if int(sequence) >= signed.root.sequence and notes.get(manifests.ROOT_DIGEST) != signed.digest:
        message = (
            f"It holds another build with sequence {sequence}, "
            f"and this one has {signed.root.sequence}. Build again."
        )
        raise Refused(error("exchange-rollback", message, where))
