"""The cache file that a build saves, in the user's cache folder, for the next build.

There is one file for each output folder. `AuthenticatedCache` reads and writes it, and protects it
with the signing key. It is ignored unless the key, Cartex's code, the registry's settings, the
facts that its policies read and the output's signed root are all as they were when it was saved.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cartex.builder.hosts.downloads import Downloads
from cartex.core.exchange.merkle import Entry
from cartex.core.signing.keys import Signer
from cartex.registry.layout import Registry
from cartex.registry.policy_inputs import PolicyNeeds
from cartex.registry.release_summary import ReleaseSummary
from cartex.system.authenticated_cache import AuthenticatedCache


class FileFingerprint(NamedTuple):
    """A file's metadata. While all of it stays the same, the file needn't be hashed again."""

    change_time_ns: int
    modification_time_ns: int
    size: int
    inode: int
    device: int


class ReleaseCacheEntry(NamedTuple):
    """What a build keeps about one release, so that it needn't read the file again."""

    fingerprint: FileFingerprint | None
    """None if the file must be hashed to find out whether it has changed."""
    summary: ReleaseSummary
    downloads: Downloads
    field_lengths: tuple[int, ...]
    """The number of terms in each of the release's fields in the search index."""


class JobResult(NamedTuple):
    """The value that one job returned, and the digest and size of each file that it wrote."""

    value: Any
    files: dict[str, Entry]


@dataclass
class BuildCacheEntry:
    """Everything that one build saves for the next."""

    releases: dict[str, bytes] = field(default_factory=dict)
    """Each release's pickled `ReleaseCacheEntry`, by its path in the registry.

    They are pickled one by one so that an unchanged one can be saved again as it is. Pickling them
    all in every build makes a rebuild of 2,000 releases about 15% slower.
    """
    jobs: dict[bytes, JobResult] = field(default_factory=dict)
    """The jobs' results, by their cache keys."""
    other_files: dict[str, Entry] = field(default_factory=dict)
    """The output's files that none of those jobs wrote."""
    stat_hashes: dict[str, int] = field(default_factory=dict)
    """A hash of each output file's size and times, from when its content was known to be right."""


class BuildCache(AuthenticatedCache[BuildCacheEntry]):
    """The cache file for builds into the folder `out`."""

    def __init__(self, out: Path, registry: Registry, signer: Signer) -> None:
        settings = f"{registry.config.model_dump_json()} {PolicyNeeds.of(registry.policies)}"
        super().__init__("builds", out, signer, settings.encode())
