"""Write an Exchange's OCI images to a local folder, in the standard OCI image layout.

`oras cp -r` can later copy that folder to an OCI registry. This module locks the folder, adds blobs
to it and rewrites its `index.json`. It deletes nothing, and makes no network request.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import bare
from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci.exchange_images import ExchangeImages, PushResult, require_newer, tag_taken
from cartex.oci.manifests import MANIFEST_TYPE, Blob, Image, descriptor_of, index_of
from cartex.oci.reference import LATEST
from cartex.system.files import TEMPORARY, already_there, located, read_input, write_file
from cartex.system.folders import locked

_TAG_ANNOTATION = "org.opencontainers.image.ref.name"
_MARKER, _INDEX = "oci-layout", "index.json"


def layout_tag(coordinate: Coordinate) -> str:
    """Return a release's tag. A layout has no repositories, so the tag holds the whole name."""
    return "_".join(
        (coordinate.kind, coordinate.publisher, coordinate.id, coordinate.version.replace("+", "_"))
    )


def write_layout(exchange: ExchangeImages, folder: Path) -> Iterator[PushResult]:
    """Add each artifact to the layout, tag the Exchange as `latest`, and yield a result for each.

    Raise `Refused`, before any file is written, if the folder is neither empty nor a layout, if a
    version's tag names other content, or if the layout holds a later build of the Exchange.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        listed = _read_index(folder)
        digest_by_tag = {_tag_of(item): str(item.get("digest")) for item in listed}
        images = {layout_tag(coordinate): image for coordinate, image in exchange.artifacts.items()}
        for tag, image in images.items():
            if digest_by_tag.get(tag, image.digest) != image.digest:
                existing = read_input(_blob_path(folder, digest_by_tag[tag]))
                raise tag_taken(f"{folder}:{tag}", existing, image)
        if LATEST in digest_by_tag:
            current = read_input(_blob_path(folder, digest_by_tag[LATEST]))
            require_newer(exchange.signed, current, f"{folder}:{LATEST}")
        images[LATEST] = exchange.pack_exchange()

        write_file(folder / _MARKER, b'{"imageLayoutVersion":"1.0.0"}')
        entries = {jsontext.compact(item): item for item in listed if _tag_of(item) not in images}
        for tag, image in images.items():
            # `oras` copies a referrer (an attached signature) only if the index lists it.
            descriptor = _store(folder, image) | {"annotations": {_TAG_ANNOTATION: tag}}
            for item in (descriptor, *(_store(folder, referrer) for referrer in image.referrers)):
                entries[jsontext.compact(item)] = item
        ordered = (item for _, item in sorted(entries.items()))
        write_file(folder / _INDEX, jsontext.pretty(index_of(ordered)))
    for tag, image in images.items():
        action = "unchanged" if digest_by_tag.get(tag) == image.digest else "pushed"
        yield PushResult(f"{folder}:{tag}", image.digest, action)


def _tag_of(item: JsonObject) -> str:
    return str(dig(item, "annotations", _TAG_ANNOTATION) or "")


def _read_index(folder: Path) -> list[JsonObject]:
    """Return the descriptors in the layout's index. Refuse a folder that holds something else."""
    names = {name for name in os.listdir(folder) if not name.startswith(TEMPORARY)}
    if names and _MARKER not in names:
        raise already_there(folder, "Choose an empty folder, or one that is an OCI layout.")
    if _INDEX not in names:
        return []
    with located(folder / _INDEX):
        items = jsontext.parse_object(read_input(folder / _INDEX)).get("manifests") or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise Refused(error("schema-invalid", "Its `manifests` must be a list of objects."))
    return items


def _blob_path(folder: Path, digest: str) -> Path:
    return folder / "blobs" / "sha256" / Path(bare(digest)).name


def _has_digest(path: Path, digest: str) -> bool:
    """Return whether the file exists and has this digest.

    A drive that was unplugged too early can have blobs with the right name and the wrong bytes.
    """
    with suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == bare(digest)
    return False


def _store(folder: Path, image: Image) -> JsonObject:
    """Write the image's missing blobs, and return the descriptor of its manifest."""
    for blob in (image.config, image.layer, Blob.of(MANIFEST_TYPE, image.manifest)):
        path = _blob_path(folder, blob.digest)
        if not _has_digest(path, blob.digest):
            write_file(path, blob.chunks())
    return descriptor_of(image.manifest)
