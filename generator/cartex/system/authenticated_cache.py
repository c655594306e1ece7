"""A cache file in the user's cache folder, which is used only if its HMAC is valid.

The content is pickled, and builds sign what they read from it. The HMAC key is therefore derived
from the signing key, so that someone who can write to the cache folder (such as another CI job) can
neither run code through the cache nor get anything signed. The HMAC also covers Cartex's own code
and the caller's settings, so a change to either invalidates the cache. Losing it costs only time.

This module reads and writes the cache file, and reads Cartex's installed files to hash them.
"""

import hashlib
import hmac
import os
import pickle
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Generic, TypeVar

from cartex import __version__
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Unreachable
from cartex.core.signing.keys import Signer
from cartex.system.files import TEMPORARY, files_under, write_file
from cartex.system.folders import cache_folder

_VERSION = b"cartex.build-cache/1\n"
_MAC_BYTES = 32
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("jinja2", "markupsafe", "pydantic", "pyromark", "pyyaml", "rfc8785")

Content = TypeVar("Content")


class AuthenticatedCache(Generic[Content]):
    """One cached value for a `purpose` and a `folder`. Keep that folder locked while using it.

    `settings` is anything else that the value depends on. A value that was saved with another
    signer or other settings is not loaded.
    """

    def __init__(self, purpose: str, folder: Path, signer: Signer, settings: bytes) -> None:
        name = sha256_hex(os.fsencode(folder))[:32]
        self._path = cache_folder() / purpose / name / "cache"
        self._key = (
            signer.sign(_VERSION)
            + _code_digest()
            + sha256_hex(purpose.encode() + settings).encode()
        )

    def _mac(self, state: bytes, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key + state, content, "sha256")

    def load(self, state: bytes) -> Content | None:
        """Return the value that was saved with this `state`, or None if there is no valid one."""
        with suppress(OSError):
            data = memoryview(self._path.read_bytes())[len(_VERSION) :]
            stored_mac, pickled = data[:_MAC_BYTES], data[_MAC_BYTES:]
            if hmac.compare_digest(stored_mac, self._mac(state, pickled)):
                content: Content = pickle.loads(pickled)
                return content
        return None

    def save(self, state: bytes, content: Content) -> None:
        """Replace the cached value, and tie it to `state`. A failure to write is ignored."""
        data = pickle.dumps(content)
        with suppress(OSError, Unreachable):
            for leftover in self._path.parent.glob(f"{TEMPORARY}*"):
                leftover.unlink()
            write_file(self._path, [_VERSION, self._mac(state, data), data])


@cache
def _code_digest() -> bytes:
    """Return a hash of Cartex's files, and of the versions of Python and the main libraries.

    Cartex's version number alone would miss an edited checkout, or an upgraded library.
    """
    digest = hashlib.sha256(f"{__version__} {sys.version} {zlib.ZLIB_RUNTIME_VERSION}".encode())
    for path in sorted(files_under(_PACKAGE)):
        if not (path.startswith("_assets/static/") or path.endswith(".pyc")):
            digest.update(path.encode() + (_PACKAGE / path).read_bytes())
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            digest.update(f"{library} {metadata.version(library)}".encode())
    return digest.digest()
