"""Downloaded artifacts, by their digests. Anything here can be deleted, and nothing is believed."""

from contextlib import suppress
from pathlib import Path

from cartex.core.digests import bare, digest_of
from cartex.system.files import write_file
from cartex.system.folders import cache_folder


def _path(digest: str) -> Path:
    return cache_folder() / "artifacts" / bare(digest)


def read(digest: str) -> bytes | None:
    with suppress(OSError):
        if digest_of(data := _path(digest).read_bytes()) == digest:
            return data
    return None


def keep(data: bytes) -> str:
    if read(digest := digest_of(data)) is None:
        write_file(_path(digest), data)
    return digest
