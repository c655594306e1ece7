"""Download single files of an Exchange from an OCI registry, without the rest of its archive.

A file takes two requests for a range of bytes: one for a bucket of the archive's index, and one for
the file. The caller must verify the root's signature, and each other file against the root, as it
does for a web server. This module writes nothing.
"""

from functools import cache

from cartex.core.base.digests import digest_of
from cartex.core.exchange.merkle import changed, missing
from cartex.core.exchange.root import ROOT_FILE
from cartex.oci.archive import largest_compressed_size, read_file
from cartex.oci.archive_index import ArchiveIndex, ByteRange, find_in_bucket
from cartex.oci.client import Client
from cartex.oci.reference import Reference
from cartex.oci.replies import bad_reply


class RemoteFiles:
    """The files in the archive that `layer` names by its digest.

    `root_digest` is the digest that the OCI manifest gives for the root's file. A part of the archive
    can't be checked against the layer's digest, so this is what ties the files to that manifest.
    """

    def __init__(
        self, client: Client, layer: Reference, index: ArchiveIndex, root_digest: str
    ) -> None:
        self._client, self._layer = client, layer
        self._index, self._root_digest = index, root_digest
        self._bucket = cache(self._download)

    def _download(self, part: ByteRange) -> bytes:
        return self._client.download_range(self._layer, part.offset, part.length)

    def fetch(self, path: str, max_bytes: int) -> bytes:
        """Download one file. Raise `Refused` if it is missing, or longer than `max_bytes`.

        Raise `RangesUnsupported` if the registry sends only whole blobs.
        """
        part = find_in_bucket(self._bucket(self._index.bucket_of(path)), path)
        if part is None:
            raise missing(path)
        if not 0 < part.length <= largest_compressed_size(max_bytes):
            raise changed(path)
        data = read_file(self._download(part), path, max_bytes)
        if path == ROOT_FILE and digest_of(data) != self._root_digest:
            raise bad_reply(f"It is not the {ROOT_FILE} that the OCI manifest names.", path)
        return data
