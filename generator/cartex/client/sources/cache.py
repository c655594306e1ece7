"""Cache downloaded artifacts and public keys in the user's cache folder.

Each file is named by a hash of what it holds, and is checked when it is read. So the cache need not
be trusted, and any file in it can be deleted. Whatever is damaged is replaced when it is next stored.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.trust.registry import TrustedKey, TrustRegistry
from cartex.system.files import write_file
from cartex.system.folders import cache_folder


def discard(path: Path) -> None:
    """Remove a file or a folder from the cache, if it is there and can be removed."""
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def make_folder(folder: Path) -> None:
    """Create a folder in the cache, and remove any file that is in the way of it."""
    for path in (folder, *folder.parents):
        if path == cache_folder():
            break
        if not path.is_dir():
            discard(path)
    folder.mkdir(parents=True, exist_ok=True)


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes()
    return None


def _store(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    if path.is_dir():
        discard(path)
    write_file(path, data)


def _artifact_path(digest: str) -> Path:
    return cache_folder() / "artifacts" / bare(digest)


def read_artifact(digest: str) -> bytes | None:
    """Return the cached file that has this digest, or None if it is missing or damaged."""
    data = _read(_artifact_path(digest))
    return data if data is not None and digest_of(data) == digest else None


def artifact_digests() -> list[str]:
    """Return the digest of each file in the cache."""
    return [f"sha256:{path.name}" for path in (cache_folder() / "artifacts").glob("[0-9a-f]*")]


def store_artifact(data: bytes) -> str:
    """Add a file to the cache unless it is there already, and return its digest."""
    digest = digest_of(data)
    if read_artifact(digest) is None:
        _store(_artifact_path(digest), data)
    return digest


def _key_path(keyid: str) -> Path:
    return cache_folder() / "keys" / keyid.partition(":")[2]


def read_key(keyid: str) -> TrustRegistry:
    """Return a trust registry that holds the cached key, or an empty one if it is not cached.

    It is needed to verify a cartridge that does not carry its public key. A keyid is the hash of
    the key, so no other key can be passed off under it.
    """
    with suppress(Refused):
        return TrustRegistry.parse(_read(_key_path(keyid)) or b"")
    return TrustRegistry.of([])


def store_key(key: TrustedKey) -> None:
    """Add a public key to the cache unless it is there already."""
    if not read_key(key.keyid).find(key.keyid):
        _store(_key_path(key.keyid), jsontext.compact(TrustRegistry.of([key]).to_json()))
