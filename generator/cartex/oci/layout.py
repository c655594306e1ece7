"""An OCI image layout: a folder that `oras cp -r` can carry to a registry. It is only added to."""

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
from cartex.oci.manifests import EMPTY_CONFIG, MANIFEST_TYPE, Blob, Image, descriptor_of, index_of
from cartex.oci.reference import LATEST
from cartex.oci.shipment import Sent, Shipment, require_newer, tag_taken
from cartex.system.files import TEMPORARY, already_there, located, read_input, write_file
from cartex.system.folders import locked

_NAME = "org.opencontainers.image.ref.name"
_MARKER, _INDEX = "oci-layout", "index.json"


def layout_tag(at: Coordinate) -> str:
    """A layout has no repositories, so the tag holds the whole name."""
    return "_".join((at.kind, at.publisher, at.id, at.version.replace("+", "_")))


def write_layout(shipment: Shipment, folder: Path) -> Iterator[Sent]:
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        listed = _read_index(folder)
        tagged = {_tag_of(item): str(item.get("digest")) for item in listed}
        images = {layout_tag(at): image for at, image in shipment.artifacts.items()}
        for tag, image in images.items():
            if tagged.get(tag, image.digest) != image.digest:
                raise tag_taken(f"{folder}:{tag}")
        if LATEST in tagged:
            current = read_input(_blob_path(folder, tagged[LATEST]))
            require_newer(shipment.signed, current, f"{folder}:{LATEST}")
        images[LATEST] = shipment.pack_exchange()

        write_file(folder / _MARKER, b'{"imageLayoutVersion":"1.0.0"}')
        entries = {jsontext.compact(item): item for item in listed if _tag_of(item) not in images}
        for tag, image in images.items():
            # `oras` leaves behind a referrer that the index doesn't list.
            own = _store(folder, image) | {"annotations": {_NAME: tag}}
            for item in (own, *(_store(folder, referrer) for referrer in image.referrers)):
                entries[jsontext.compact(item)] = item
        ordered = (item for _, item in sorted(entries.items()))
        write_file(folder / _INDEX, jsontext.pretty(index_of(ordered)))
    for tag, image in images.items():
        action = "unchanged" if tagged.get(tag) == image.digest else "pushed"
        yield Sent(f"{folder}:{tag}", image.digest, action)


def _tag_of(item: JsonObject) -> str:
    return str(dig(item, "annotations", _NAME) or "")


def _read_index(folder: Path) -> list[JsonObject]:
    names = {name for name in os.listdir(folder) if not name.startswith(TEMPORARY)}
    if names and _MARKER not in names:
        raise already_there(folder, "Choose an empty folder, or one that is an OCI layout.")
    if _INDEX not in names:
        return []
    with located(folder / _INDEX):
        items = jsontext.parse_object(read_input(folder / _INDEX)).get("manifests") or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise Refused(error("schema-invalid", "It must list manifests."))
    return items


def _blob_path(folder: Path, digest: str) -> Path:
    return folder / "blobs" / "sha256" / Path(bare(digest)).name


def _holds(path: Path, digest: str) -> bool:
    """A stick that was pulled out early has blobs of the right name, with the wrong bytes."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == bare(digest)
    return False


def _store(folder: Path, image: Image) -> JsonObject:
    for blob in (EMPTY_CONFIG, image.layer, Blob.of(MANIFEST_TYPE, image.manifest)):
        if not _holds(path := _blob_path(folder, blob.digest), blob.digest):
            write_file(path, blob.chunks())
    return descriptor_of(image.manifest)
