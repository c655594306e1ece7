"""Caches that nobody can plant. Losing one costs only time.

The seal's key derives from the signing key, so whoever can write to the cache folder (another CI
job, say) can neither run code through it nor get anything signed. The seal also covers Cartex's own
code, and whatever else the caller says that the content depends on.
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
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("jinja2", "markupsafe", "pydantic", "pyromark", "pyyaml", "rfc8785")

Content = TypeVar("Content")


class SealedCache(Generic[Content]):
    def __init__(self, purpose: str, folder: Path, signer: Signer, settings: bytes) -> None:
        """There is one for each purpose and folder. Use it with that folder locked."""
        name = sha256_hex(os.fsencode(folder))[:32]
        self._path = cache_folder() / purpose / name / "cache"
        self._key = (
            signer.sign(_VERSION) + _code() + sha256_hex(purpose.encode() + settings).encode()
        )

    def _seal(self, state: bytes, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key + state, content, "sha256")

    def load(self, state: bytes) -> Content | None:
        """What was saved with this `state`, if anything."""
        with suppress(OSError):
            data = memoryview(self._path.read_bytes())[len(_VERSION) :]
            if hmac.compare_digest(data[:32], self._seal(state, data[32:])):
                content: Content = pickle.loads(data[32:])
                return content
        return None

    def save(self, state: bytes, content: Content) -> None:
        data = pickle.dumps(content)
        with suppress(OSError, Unreachable):
            for leftover in self._path.parent.glob(f"{TEMPORARY}*"):
                leftover.unlink()
            write_file(self._path, [_VERSION, self._seal(state, data), data])


@cache
def _code() -> bytes:
    """A version number alone would miss an edited checkout, or an upgraded library."""
    digest = hashlib.sha256(f"{__version__} {sys.version} {zlib.ZLIB_RUNTIME_VERSION}".encode())
    for path in sorted(files_under(_PACKAGE)):
        if not (path.startswith("_assets/static/") or path.endswith(".pyc")):
            digest.update(path.encode() + (_PACKAGE / path).read_bytes())
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            digest.update(f"{library} {metadata.version(library)}".encode())
    return digest.digest()
