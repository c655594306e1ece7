"""The manifests that Cartex pushes. They hold no clock, so the same content has the same digest."""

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

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"
INDEX_TYPE = "application/vnd.oci.image.index.v1+json"
EXCHANGE_TYPE = "application/vnd.cartex.exchange.v1"
ENVELOPE_TYPE = "application/vnd.dsse.envelope.v1+json"
BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json"
LEVEL_TYPE = "application/vnd.acx.level-attestation.v1"
TITLE = "org.opencontainers.image.title"
CREATED = "org.opencontainers.image.created"
SEQUENCE, ROOT_DIGEST = "vnd.cartex.exchange.sequence", "vnd.cartex.exchange.root"
_CARTRIDGE_LAYER = "application/vnd.acx.cartridge.layer.v1+sqlite"
_CHUNK = 1 << 20


@dataclass(frozen=True, slots=True)
class Blob:
    media_type: str
    digest: str
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, media_type: str, data: bytes) -> "Blob":
        return cls(media_type, digest_of(data), len(data), lambda: BytesIO(data))

    @classmethod
    def at(cls, media_type: str, entry: Entry, file: Path) -> "Blob":
        return cls(media_type, entry.digest, entry.size, lambda: file.open("rb"))

    def chunks(self) -> Iterator[bytes]:
        with self.open() as content:
            while chunk := content.read(_CHUNK):
                yield chunk

    def descriptor(self) -> JsonObject:
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}


EMPTY_CONFIG = Blob.of("application/vnd.oci.empty.v1+json", b"{}")


def copy_checked(chunks: Iterable[bytes], target: IO[bytes]) -> Entry:
    """Write the chunks, and say what they came to."""
    hasher, size = hashlib.sha256(), 0
    for chunk in chunks:
        hasher.update(chunk)
        size += target.write(chunk)
    return Entry(PREFIX + hasher.hexdigest(), size)


def descriptor_of(manifest: bytes) -> JsonObject:
    """How an index lists a manifest."""
    content = jsontext.parse_object(manifest)
    copied = {key: content[key] for key in ("artifactType", "annotations") if key in content}
    return Blob.of(str(content.get("mediaType", MANIFEST_TYPE)), manifest).descriptor() | copied


def index_of(descriptors: Iterable[JsonObject]) -> JsonObject:
    return {"schemaVersion": 2, "mediaType": INDEX_TYPE, "manifests": list(descriptors)}


@dataclass(frozen=True, slots=True)
class Image:
    """A manifest with one layer, and the manifests that refer to it."""

    manifest: bytes
    layer: Blob
    what: str
    """Its name in a message."""
    referrers: tuple["Image", ...] = ()

    @classmethod
    def of(
        cls, what: str, artifact_type: str, layer: Blob, layer_notes: JsonObject, **more: object
    ) -> "Image":
        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST_TYPE,
            "artifactType": artifact_type,
            "config": EMPTY_CONFIG.descriptor(),
            "layers": [layer.descriptor() | {"annotations": layer_notes}],
            **more,
        }
        return cls(jsontext.compact(manifest), layer, what)

    @property
    def digest(self) -> str:
        return digest_of(self.manifest)

    def _attached(self, what: str, artifact_type: str, layer: Blob, title: str) -> "Image":
        subject = Blob.of(MANIFEST_TYPE, self.manifest).descriptor()
        referrer = Image.of(what, artifact_type, layer, {TITLE: title}, subject=subject)
        return replace(self, referrers=(*self.referrers, referrer))

    def with_envelope(self, envelope: JsonObject) -> "Image":
        layer = Blob.of(ENVELOPE_TYPE, jsontext.compact(envelope))
        return self._attached("the DSSE signature", ENVELOPE_TYPE, layer, "envelope.json")

    def with_level(self, credential: JsonObject) -> "Image":
        layer = Blob.of("application/vc", jsontext.compact(credential))
        return self._attached("a level credential", LEVEL_TYPE, layer, "level.json")

    def with_bundle(self, envelope: JsonObject, signer: Signer) -> "Image":
        """Restate `envelope`'s predicate of this manifest, in the form that `cosign` reads."""
        signed = dsse.claims_in(envelope)
        claims = dsse.statement(
            signed["subject"][0]["name"], self.digest, signed["predicateType"], signed["predicate"]
        )
        sealed = dsse.seal(claims, signer)
        del sealed["signatures"][0]["keyid"]  # With ACX's form of keyid, cosign rejects the key.
        bundle = {
            "mediaType": BUNDLE_TYPE,
            "verificationMaterial": {"publicKey": {"hint": signer.public.keyid}},
            "dsseEnvelope": sealed,
        }
        layer = Blob.of(BUNDLE_TYPE, jsontext.compact(bundle))
        return self._attached("the Sigstore signature", BUNDLE_TYPE, layer, "sigstore.json")


def artifact_image(verified: Verified, entry: Entry, file: Path) -> Image:
    """Without a title, `oras pull` writes nothing and reports success."""
    kind, at = verified.artifact.kind, verified.coordinate
    notes = {TITLE: at.file_name}
    if kind is CARTRIDGE:
        notes["vnd.acx.rom-manifest-hash"] = verified.artifact.digest
    layer = Blob.at(_CARTRIDGE_LAYER if kind is CARTRIDGE else kind.media_type, entry, file)
    annotations = {
        CREATED: verified.signature.signed_at,
        "org.opencontainers.image.version": at.version,
    }
    return Image.of(f"the {kind.name}", kind.media_type, layer, notes, annotations=annotations)


def exchange_image(signed: SignedRoot, entry: Entry, file: Path) -> Image:
    """With this title and annotation, `oras pull` unpacks the layer into its output folder."""
    layer = Blob.at("application/vnd.oci.image.layer.v1.tar+gzip", entry, file)
    notes = {TITLE: ".", "io.deis.oras.content.unpack": "true"}
    annotations = {
        CREATED: signed.root.issued_at,
        SEQUENCE: str(signed.root.sequence),
        ROOT_DIGEST: signed.digest,
    }
    return Image.of("the Exchange", EXCHANGE_TYPE, layer, notes, annotations=annotations)
