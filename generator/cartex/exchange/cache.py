"""What a build remembers for the next one into the same folder.

The cache is in the user's cache folder, and losing it costs only time. It is sealed with a key
that derives from the signing key, so whoever can plant a cache (another CI job, say) can neither
run code through it nor get anything signed. The seal also covers all that every result depends on:
Cartex's own code, the registry's settings, and the output's root.
"""

import hashlib
import hmac
import pickle
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from cartex import __version__
from cartex.core.digests import sha256_hex
from cartex.core.exchange.merkle import Entry
from cartex.core.findings import Unreachable
from cartex.core.keys import Signer
from cartex.registry.layout import Config
from cartex.system.files import TEMPORARY, files_under, write_file
from cartex.system.folders import cache_folder

_VERSION = b"cartex.build-cache/1\n"
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("jinja2", "markupsafe", "pydantic", "pyromark", "pyyaml", "rfc8785")


class Done(NamedTuple):
    """What one job gave."""

    value: Any
    files: dict[str, Entry]


@dataclass
class Remembered:
    releases: dict[str, tuple[object, bytes]] = field(default_factory=dict)
    """By registry path: the file's `fingerprint`, and its pickled `Prepared`."""
    jobs: dict[bytes, Done] = field(default_factory=dict)
    other_files: dict[str, Entry] = field(default_factory=dict)
    """Those of the output that no remembered job wrote."""
    marks: dict[str, int] = field(default_factory=dict)
    """What the output's files looked like from outside, when they were known to be right."""


class Cache:
    def __init__(self, out: Path, config: Config, signer: Signer) -> None:
        name = sha256_hex(str(out).encode(errors="surrogatepass"))[:32]
        self._path = cache_folder() / "builds" / name / "cache"
        self._key = signer.sign(_VERSION) + _code() + config.model_dump_json().encode()

    def _seal(self, root: bytes, content: bytes | memoryview) -> bytes:
        return hmac.digest(self._key + root, content, "sha256")

    def load(self, root: bytes) -> Remembered | None:
        """What was saved with this root file, if anything."""
        with suppress(OSError):
            data = memoryview(self._path.read_bytes())[len(_VERSION) :]
            if hmac.compare_digest(data[:32], self._seal(root, data[32:])):
                remembered: Remembered = pickle.loads(data[32:])
                return remembered
        return None

    def save(self, root: bytes, remembered: Remembered) -> None:
        content = pickle.dumps(remembered)
        with suppress(OSError, Unreachable):
            for leftover in self._path.parent.glob(f"{TEMPORARY}*"):
                leftover.unlink()
            write_file(self._path, [_VERSION, self._seal(root, content), content])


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
