"""The manifests that Cartex pushes. They hold no clock, so the same content has the same digest."""

import gzip
import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO

from cartex.core import jsontext
from cartex.core.digests import digest_of
from cartex.core.exchange.root import SignedRoot
from cartex.core.jsontext import JsonObject
from cartex.core.kinds import CARTRIDGE
from cartex.core.verification import Verified

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
INDEX_TYPE = "application/vnd.oci.image.index.v1+json"
EXCHANGE_TYPE = "application/vnd.cartex.exchange.v1"
TITLE = "org.opencontainers.image.title"
CREATED = "org.opencontainers.image.created"
SEQUENCE, ROOT_DIGEST = "vnd.cartex.exchange.sequence", "vnd.cartex.exchange.root"
_CARTRIDGE_LAYER = "application/vnd.acx.cartridge.layer.v1+sqlite"


@dataclass(frozen=True, slots=True)
class Blob:
    media_type: str
    digest: str
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, media_type: str, data: bytes) -> "Blob":
        return cls(media_type, digest_of(data), len(data), lambda: BytesIO(data))

    def descriptor(self) -> JsonObject:
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}


EMPTY_CONFIG = Blob.of("application/vnd.oci.empty.v1+json", b"{}")


@dataclass(frozen=True, slots=True)
class Image:
    """A manifest with one layer."""

    manifest: bytes
    layer: Blob

    @classmethod
    def of(
        cls, artifact_type: str, layer: Blob, layer_notes: JsonObject, **more: object
    ) -> "Image":
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "artifactType": artifact_type,
            "config": EMPTY_CONFIG.descriptor(),
            "layers": [layer.descriptor() | ({"annotations": layer_notes} if layer_notes else {})],
            **more,
        }
        return cls(jsontext.compact(manifest), layer)

    @property
    def digest(self) -> str:
        return digest_of(self.manifest)


def artifact_image(verified: Verified, digest: str, size: int, file: Path) -> Image:
    """Without a title, `oras pull` writes nothing and reports success."""
    kind, at = verified.artifact.kind, verified.coordinate
    notes = {TITLE: at.file_name}
    if kind is CARTRIDGE:
        notes["vnd.acx.rom-manifest-hash"] = verified.artifact.digest
    layer = Blob(
        _CARTRIDGE_LAYER if kind is CARTRIDGE else kind.media_type,
        digest,
        size,
        lambda: file.open("rb"),
    )
    annotations = {
        CREATED: verified.signature.signed_at,
        "org.opencontainers.image.version": at.version,
    }
    return Image.of(kind.media_type, layer, notes, annotations=annotations)


def exchange_image(signed: SignedRoot, digest: str, size: int, file: Path) -> Image:
    """With this title and annotation, `oras pull` unpacks the layer into its output folder."""
    layer = Blob(
        "application/vnd.oci.image.layer.v1.tar+gzip", digest, size, lambda: file.open("rb")
    )
    notes = {TITLE: ".", "io.deis.oras.content.unpack": "true"}
    annotations = {
        CREATED: signed.root.issued_at,
        SEQUENCE: str(signed.root.sequence),
        ROOT_DIGEST: signed.digest,
    }
    return Image.of(EXCHANGE_TYPE, layer, notes, annotations=annotations)


def write_archive(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> None:
    """A tar.gz with no dates or owners. Each folder gets an entry, which `oras` needs."""
    folders = set()
    with (
        gzip.GzipFile("", "wb", 6, target, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w|", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path, data in files:
            for folder in (path[:index] for index, char in enumerate(path) if char == "/"):
                if folder not in folders:
                    folders.add(folder)
                    entry = tarfile.TarInfo(folder)
                    entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                    archive.addfile(entry)
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, BytesIO(data))
