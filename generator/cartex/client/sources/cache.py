"""Cache downloaded artifacts and public keys in the user's cache folder.

Each file is named by a hash of what it holds, and is checked when it is read. So the cache need not
be trusted, and any file in it can be deleted.
"""

from contextlib import suppress
from pathlib import Path

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.trust.registry import TrustedKey, TrustRegistry
from cartex.system.files import write_file
from cartex.system.folders import cache_folder


def _artifact_path(digest: str) -> Path:
    return cache_folder() / "artifacts" / bare(digest)


def read_artifact(digest: str) -> bytes | None:
    """Return the cached file that has this digest, or None if it is missing or damaged."""
    with suppress(OSError):
        data = _artifact_path(digest).read_bytes()
        if digest_of(data) == digest:
            return data
    return None


def artifact_digests() -> list[str]:
    """Return the digest of each file in the cache."""
    return [f"sha256:{path.name}" for path in (cache_folder() / "artifacts").glob("[0-9a-f]*")]


def store_artifact(data: bytes) -> str:
    """Add a file to the cache unless it is there already, and return its digest."""
    digest = digest_of(data)
    if read_artifact(digest) is None:
        write_file(_artifact_path(digest), data)
    return digest


def _key_path(keyid: str) -> Path:
    return cache_folder() / "keys" / keyid.partition(":")[2]


def read_key(keyid: str) -> TrustRegistry:
    """Return a trust registry that holds the cached key, or an empty one if it is not cached.

    It is needed to verify a cartridge that does not carry its public key. A keyid is the hash of
    the key, so no other key can be passed off under it.
    """
    with suppress(OSError, Refused):
        return TrustRegistry.parse(_key_path(keyid).read_bytes())
    return TrustRegistry.of([])


def store_key(key: TrustedKey) -> None:
    """Add a public key to the cache unless it is there already."""
    if not read_key(key.keyid).find(key.keyid):
        write_file(_key_path(key.keyid), jsontext.compact(TrustRegistry.of([key]).to_json()))
