"""Build the OCI images (manifests and their blobs) that Cartex pushes to an OCI registry.

A blob is a file's content, named by its digest. A manifest is a JSON document that lists blobs,
each by a descriptor: its media type, digest and size. A referrer is a manifest that names another
as its subject, which is how signatures are attached.

Nothing here reads the clock, so the same content always has the same digest. Nothing uses the
network. A file is opened only when a caller reads a blob that is stored in one.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import IO

from cartex.core.base.digests import PREFIX, digest_of
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import SignedRoot
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing import dsse
from cartex.core.signing.keys import Signer
from cartex.core.verify import Verified
from cartex.oci.archive_index import INDEX_ANNOTATION, ArchiveIndex

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
INDEX_TYPE = "application/vnd.oci.image.index.v1+json"
EXCHANGE_TYPE = "application/vnd.cartex.exchange.v1"
ENVELOPE_TYPE = "application/vnd.dsse.envelope.v1+json"
BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
LEVEL_TYPE = "application/vnd.acx.level-attestation.v1"
TITLE = "org.opencontainers.image.title"
CREATED = "org.opencontainers.image.created"
SEQUENCE, ROOT_DIGEST = "vnd.cartex.exchange.sequence", "vnd.cartex.exchange.root"
ROOT_FILE_DIGEST = "vnd.cartex.exchange.root-file"
TYPE_ANNOTATION = "vnd.cartex.artifact-type"
"""Holds the artifact type of an image that may use only the standard media types."""
_TAR_LAYER = "application/vnd.oci.image.layer.v1.tar"
_TAR_GZIP_LAYER = f"{_TAR_LAYER}+gzip"
_CARTRIDGE_LAYER = "application/vnd.acx.cartridge.layer.v1+sqlite"
_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Blob:
    """Content to store in an OCI registry, with a function that opens it for reading."""

    media_type: str
    digest: str
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, media_type: str, data: bytes) -> "Blob":
        """Return a blob for bytes that are in memory."""
        return cls(media_type, digest_of(data), len(data), lambda: BytesIO(data))

    @classmethod
    def from_file(cls, media_type: str, entry: Entry, file: Path) -> "Blob":
        """Return a blob for a file whose digest and size are already known as `entry`."""
        return cls(media_type, entry.digest, entry.size, lambda: file.open("rb"))

    def chunks(self) -> Iterator[bytes]:
        """Yield the content in pieces of at most 1 MiB."""
        with self.open() as content:
            while chunk := content.read(_CHUNK_BYTES):
                yield chunk

    def descriptor(self) -> JsonObject:
        """Return the JSON object by which a manifest or an index refers to this blob."""
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}


EMPTY_CONFIG = Blob.of("application/vnd.oci.empty.v1+json", b"{}")
_IMAGE_CONFIG = Blob.of(
    "application/vnd.oci.image.config.v1+json",
    b'{"architecture":"unknown","os":"unknown","config":{},"rootfs":{"type":"layers","diff_ids":[]}}',
)


def copy_checked(chunks: Iterable[bytes], target: IO[bytes]) -> Entry:
    """Write the chunks to `target`, and return their digest and size for the caller to check."""
    hasher, size = hashlib.sha256(), 0
    for chunk in chunks:
        hasher.update(chunk)
        size += target.write(chunk)
    return Entry(PREFIX + hasher.hexdigest(), size)


def descriptor_of(manifest: bytes) -> JsonObject:
    """Return the descriptor by which an index lists `manifest`."""
    content = jsontext.parse_object(manifest)
    copied = {key: content[key] for key in ("artifactType", "annotations") if key in content}
    return Blob.of(str(content.get("mediaType", MANIFEST_TYPE)), manifest).descriptor() | copied


def index_of(descriptors: Iterable[JsonObject]) -> JsonObject:
    """Return an OCI index, the JSON document that lists several manifests."""
    return {"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": list(descriptors)}


@dataclass(frozen=True, slots=True)
class Image:
    """A manifest with one layer, and the manifests that refer to it."""

    manifest: bytes
    layer: Blob
    description: str
    """What messages call this image, such as "the DSSE signature"."""
    referrers: tuple["Image", ...] = ()
    config: Blob = EMPTY_CONFIG

    @classmethod
    def of(
        cls,
        description: str,
        artifact_type: str,
        layer: Blob,
        layer_annotations: JsonObject,
        **fields: object,
    ) -> "Image":
        """Return an image with one layer. `fields` are added to the top level of its manifest."""
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "artifactType": artifact_type,
            "config": EMPTY_CONFIG.descriptor(),
            "layers": [layer.descriptor() | {"annotations": layer_annotations}],
            **fields,
        }
        return cls(jsontext.compact(manifest), layer, description)

    @property
    def digest(self) -> str:
        """The digest of the manifest, which identifies the image."""
        return digest_of(self.manifest)

    @property
    def has_standard_types(self) -> bool:
        """Whether the manifest uses only the media types of an ordinary container image."""
        return self.config == _IMAGE_CONFIG

    def with_standard_types(self) -> "Image":
        """Return a copy that uses only the media types of an ordinary container image.

        The layer keeps its bytes, and the artifact type moves to an annotation. Attach referrers
        afterwards, because the digest changes.
        """
        manifest = jsontext.parse_object(self.manifest)
        manifest.setdefault("annotations", {})[TYPE_ANNOTATION] = manifest.pop("artifactType")
        manifest["config"] = _IMAGE_CONFIG.descriptor()
        if self.layer.media_type != _TAR_GZIP_LAYER:
            manifest["layers"][0]["mediaType"] = _TAR_LAYER  # `oras push` labels any file so.
        return replace(self, manifest=jsontext.compact(manifest), config=_IMAGE_CONFIG)

    def _with_referrer(
        self, description: str, artifact_type: str, layer: Blob, title: str
    ) -> "Image":
        """Return a copy with one more referrer, whose layer is saved under the name `title`."""
        subject = Blob.of(MANIFEST_TYPE, self.manifest).descriptor()
        referrer = Image.of(description, artifact_type, layer, {TITLE: title}, subject=subject)
        # `cosign` finds a bundle only by its media type.
        if self.has_standard_types and artifact_type != BUNDLE_TYPE:
            referrer = referrer.with_standard_types()
        return replace(self, referrers=(*self.referrers, referrer))

    def with_envelope(self, envelope: JsonObject) -> "Image":
        """Return a copy with the content's own signature, a DSSE envelope, attached."""
        layer = Blob.of(ENVELOPE_TYPE, jsontext.compact(envelope))
        return self._with_referrer("the DSSE signature", ENVELOPE_TYPE, layer, "envelope.json")

    def with_level(self, credential: JsonObject) -> "Image":
        """Return a copy with a level credential (a verifier's signed rating) attached."""
        layer = Blob.of("application/vc", jsontext.compact(credential))
        return self._with_referrer("a level credential", LEVEL_TYPE, layer, "level.json")

    def with_bundle(self, envelope: JsonObject, signer: Signer) -> "Image":
        """Return a copy with a Sigstore bundle attached, which `cosign` can verify.

        `signer` signs the same claims as `envelope` makes, but about this image's manifest.
        """
        signed = dsse.claims_in(envelope)
        claims = dsse.statement(
            signed["subject"][0]["name"], self.digest, signed["predicateType"], signed["predicate"]
        )
        bundle_envelope = dsse.seal(claims, signer)
        del bundle_envelope["signatures"][0][
            "keyid"
        ]  # With ACX's form of keyid, cosign rejects the key.
        bundle = {
            "mediaType": BUNDLE_TYPE,
            "verificationMaterial": {"publicKey": {"hint": signer.public.keyid}},
            "dsseEnvelope": bundle_envelope,
        }
        layer = Blob.of(BUNDLE_TYPE, jsontext.compact(bundle))
        return self._with_referrer("the Sigstore signature", BUNDLE_TYPE, layer, "sigstore.json")


def artifact_image(verified: Verified, entry: Entry, file: Path) -> Image:
    """Return the image of one verified artifact, whose bytes are in `file`.

    The layer needs a title: without one, `oras pull` writes nothing and still reports success.
    """
    kind, coordinate = verified.artifact.kind, verified.coordinate
    layer_annotations = {TITLE: coordinate.file_name}
    if kind is CARTRIDGE:
        layer_annotations["vnd.acx.rom-manifest-hash"] = verified.artifact.digest
    layer = Blob.from_file(_CARTRIDGE_LAYER if kind is CARTRIDGE else kind.media_type, entry, file)
    annotations = {
        CREATED: verified.signature.signed_at,
        "org.opencontainers.image.version": coordinate.version,
    }
    return Image.of(
        f"the {kind.name}", kind.media_type, layer, layer_annotations, annotations=annotations
    )


def exchange_image(
    signed: SignedRoot, root_file: bytes, entry: Entry, file: Path, index: ArchiveIndex
) -> Image:
    """Return the image of a whole Exchange, whose tar.gz archive is `file`.

    The layer's annotations make `oras pull` unpack the archive into its output folder.
    """
    layer = Blob.from_file(_TAR_GZIP_LAYER, entry, file)
    layer_annotations = {TITLE: ".", "io.deis.oras.content.unpack": "true"}
    annotations = {
        CREATED: signed.root.issued_at,
        SEQUENCE: str(signed.root.sequence),
        ROOT_DIGEST: signed.digest,
        ROOT_FILE_DIGEST: digest_of(root_file),
        INDEX_ANNOTATION: index.annotation,
    }
    return Image.of(
        "the Exchange", EXCHANGE_TYPE, layer, layer_annotations, annotations=annotations
    )
