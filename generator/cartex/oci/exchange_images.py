"""Turn a built Exchange (a signed static site) into the OCI images that a push uploads.

This module reads and verifies the Exchange's folder, and writes one archive to a temporary folder.
It reads the clock, and makes no network request. The images can go to an OCI registry or to an OCI
layout folder. The checks and the result type that both destinations need are here too.
"""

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
class PushResult:
    """What a push did with one image."""

    reference: str
    digest: str
    action: str
    """Either "pushed", or "unchanged" if the target already had all of it."""


class ExchangeImages:
    """The OCI images of a verified Exchange: one for each artifact, and one for the whole.

    Creating it verifies the Exchange in `path`, and raises `Refused` if that fails. With
    `referrers`, each image has its signatures and level credentials attached. `signer_for` is then
    called with the Exchange's public key, and returns the key with which to sign for `cosign`, or
    None. With `standard_media_types`, the images have the media types of container images.
    """

    def __init__(
        self,
        path: Path,
        temporary_folder: Path,
        signer_for: Callable[[PublicKey], Signer | None],
        *,
        referrers: bool = True,
        standard_media_types: bool = False,
    ) -> None:
        if not path.is_dir():
            raise Unreachable(f"There is no folder {path}. `cartex build` makes an Exchange.")
        folder, context = ExchangeFolder(path), device_context()
        refuse_errors(folder.verify(context).findings)
        self._path, self._temporary_folder, self._referrers = path, temporary_folder, referrers
        self._standard_media_types = standard_media_types
        self._root_file = folder.fetch(ROOT_FILE, context.limits.document_bytes)
        self.signed = read_root(self._root_file, context)
        self._signer = signer_for(self.signed.signature.key) if referrers else None
        self._manifest = Manifest(self.signed.root.manifest, folder.fetch)
        self.artifacts: dict[Coordinate, Image] = {}
        for name, entry in sorted(self._manifest.entries()):
            if is_artifact_path(name):
                data = self._manifest.read_entry(name, entry)
                verified = load_listed(name, data, self._manifest, context)
                self.artifacts[verified.coordinate] = self._finish(
                    manifests.artifact_image(verified, entry, path / name),
                    verified.signature.envelope,
                    LevelsFile.of(self._manifest, verified.artifact.digest).credentials,
                )

    def _finish(self, image: Image, envelope: JsonObject, levels: list[JsonObject]) -> Image:
        """Return `image` with the wanted media types, signatures and level credentials."""
        if self._standard_media_types:
            image = image.with_standard_types()
        if not self._referrers:
            return image
        image = image.with_envelope(envelope)
        for credential in levels:
            image = image.with_level(credential)
        return image.with_bundle(envelope, self._signer) if self._signer else image

    def pack_exchange(self) -> Image:
        """Write the whole Exchange as a tar.gz in the temporary folder, and return its image."""
        archive, names = self._temporary_folder / "exchange.tar.gz", member_order(self._manifest)
        with archive.open("w+b") as file:
            index = write_archive(
                ((name, (self._path / name).read_bytes()) for name in names), file
            )
            size = file.tell()
            file.seek(0)
            entry = Entry(PREFIX + hashlib.file_digest(file, "sha256").hexdigest(), size)
        image = manifests.exchange_image(self.signed, self._root_file, entry, archive, index)
        return self._finish(image, self.signed.signature.envelope, [])


def tag_taken(where: str, existing: bytes | None, image: Image) -> Refused:
    """Return the error to raise when a version's tag names the manifest `existing`, not `image`."""
    message = "This version already exists with different content. Publish a new version."
    if existing and dig(jsontext.parse(existing), "layers", 0, "digest") == image.layer.digest:
        change = "without" if image.has_standard_types else "with"
        message = (
            "This version already exists with the same content, but other media types. "
            f"Push {change} --standard-media-types, or push somewhere else."
        )
    return Refused(error("coordinate-taken", message, where))


def require_newer(signed: SignedRoot, existing: bytes | None, where: str) -> None:
    """Raise `Refused` unless the build `signed` may replace the OCI manifest `existing`.

    It may if there is no such manifest, or if that is the same build or an Exchange with a lower
    sequence (build number).
    """
    if existing is None:
        return
    annotations = dig(jsontext.parse(existing), "annotations")
    sequence = str(dig(annotations, manifests.SEQUENCE))[:20]
    if not sequence.isdecimal():
        raise Refused(
            error("output-exists", "This tag holds something other than an Exchange.", where)
        )
    if (
        int(sequence) >= signed.root.sequence
        and annotations.get(manifests.ROOT_DIGEST) != signed.digest
    ):
        message = (
            f"It holds another build with sequence {sequence}, "
            f"and this one has {signed.root.sequence}. Build again."
        )
        raise Refused(error("exchange-rollback", message, where))
