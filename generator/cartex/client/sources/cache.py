"""Downloaded artifacts and keys, by digest. Anything here can be deleted, and nothing is believed."""

from contextlib import suppress
from pathlib import Path

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.trust.registry import TrustedKey, TrustRegistry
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


def _key_path(keyid: str) -> Path:
    return cache_folder() / "keys" / keyid.partition(":")[2]


def spare_keys(keyid: str) -> TrustRegistry:
    """For a cartridge that carries no key. The id is the key's digest, so no other can pass."""
    with suppress(OSError, Refused):
        return TrustRegistry.parse(_key_path(keyid).read_bytes())
    return TrustRegistry.of([])


def keep_key(key: TrustedKey) -> None:
    if not spare_keys(key.keyid).find(key.keyid):
        write_file(_key_path(key.keyid), jsontext.compact(TrustRegistry.of([key]).to_json()))
