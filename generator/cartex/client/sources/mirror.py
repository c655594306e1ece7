"""Copy an Exchange into a local folder, or bring an earlier copy up to date.

An Exchange's manifest lists its files. It is a tree of nodes that are named by their digests, so
only the nodes that the copy lacks are fetched, and then only the files whose entries changed.

Downloads go to a staging folder beside the mirror, where the next run finds them if this one is
interrupted. When all have been verified, `mirror_update` moves them into place. A file
that the mirror's own manifest does not list is never replaced or removed.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.learning import learn_from_copy
from cartex.client.sources.locations import ProgressCallback
from cartex.client.sources.mirror_update import MirrorUpdate
from cartex.client.sources.pinning import Sources
from cartex.core.base.digests import digest_of, sha256_hex
from cartex.core.base.findings import CartexError, Refused, Unreachable, UsageError, refuse_errors
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.build import SignedBuild
from cartex.core.exchange.catalog import CATALOG_FOLDER
from cartex.core.exchange.merkle import Entry, Manifest, node_path
from cartex.core.exchange.publishers import KEYS_FOLDER
from cartex.core.exchange.root import ROOT_FILE, SignedRoot
from cartex.core.exchange.verification import is_artifact_path, load_listed
from cartex.core.reports import Reportable
from cartex.system import windows
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import already_there, located
from cartex.system.folders import cache_folder, locked
from cartex.system.parallel import threads

_ASSUMED_NODE_BYTES = 64 * 1024
"""What each manifest node counts towards the size limit. It stops an endless tree of nodes."""


@dataclass(frozen=True)
class MirrorReport(Reportable):
    """The build that a mirror holds after an update, and how much had to change."""

    sequence: int
    digest: str
    files: int
    """The number of files that the manifest lists."""
    nodes: int
    """The number of manifest nodes that were fetched."""
    fetched: int
    """The number of listed files that were fetched."""
    bytes: int
    """The total size of those files."""
    removed: int


def mirror(
    sources: Sources, source: str, out: Path, on_progress: ProgressCallback, *, repair: bool
) -> MirrorReport:
    """Make the folder `out` a verified copy of the Exchange `source`.

    A local file whose manifest entry is unchanged is kept if it has the right size. With `repair`,
    it must also have the right digest.
    """
    out = out.resolve()
    context = device_context()
    with _ensure_folder(out), locked(out):
        local = _LocalMirror(out)
        MirrorUpdate(out).recover()
        local_root = local.folder.signed_root(context)
        if local_root is None and any(out.iterdir()):
            raise already_there(out, "Choose an empty folder, or one that is a mirror.")
        expected = Anchor.first(local_root, context.ed25519) if local_root else None
        exchange = sources.open(source, expected=expected)
        if out.is_relative_to(exchange.location):
            raise UsageError("A mirror can't be the Exchange itself, or lie inside it.")
        if local_root is None:
            exchange.expect_all_files()
        with local.staging():
            return exchange.reading(lambda: local.update(exchange, local_root, on_progress, repair))


@contextmanager
def _ensure_folder(out: Path) -> Iterator[None]:
    """Create `out` if it is missing, and remove it again if the block fails while it is empty."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except CartexError:
        if is_new:
            with suppress(OSError):
                out.rmdir()
        raise


class _LocalMirror:
    """The folder that holds a mirror, together with its staging folder."""

    def __init__(self, out: Path) -> None:
        self.folder = ExchangeFolder(out)
        self._out = out
        self._staging = out.with_name(f".{out.name}.cartex-mirror")
        if os.path.ismount(out):  # The folder in which drives are mounted is rarely the user's.
            self._staging = cache_folder() / "mirrors" / sha256_hex(os.fsencode(out))[:32]
        self._staged_names: dict[str, str] = {}  # Path in the mirror -> name in the staging folder.

    @contextmanager
    def staging(self) -> Iterator[None]:
        """Create the staging folder, and remove it if the block succeeds or fills the drive."""
        if self._staging.is_symlink():
            raise already_there(self._staging, "Move it away.")
        try:
            self._staging.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as problem:
            if problem.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            shutil.rmtree(self._staging, ignore_errors=True)
            message = f"There is no room to download to {self._staging}. The mirror is as it was."
            raise Unreachable(message) from None
        shutil.rmtree(self._staging, ignore_errors=True)

    def _stage(self, path: str, digest: str, fetch: Callable[[], bytes]) -> bytes:
        """Fetch a file into the staging folder, unless an earlier run did, and return its bytes."""
        staged = self._staging / sha256_hex(f"{digest} {path}".encode())
        data = staged.read_bytes() if staged.is_file() and not staged.is_symlink() else None
        if data is None or digest_of(data) != digest:
            data = fetch()
            staged.unlink(missing_ok=True)  # It could be a link to someone's file.
            staged.write_bytes(data)
        self._staged_names[path] = staged.name
        return data

    def _fetch_staged(self, path: str, max_bytes: int) -> bytes:
        """Return a file of the new build, from the staging folder or else from the mirror."""
        if path in self._staged_names:
            return (self._staging / self._staged_names[path]).read_bytes()
        return self.folder.fetch(path, max_bytes)

    def _fetch_manifest(self, exchange: OpenExchange) -> Manifest:
        """Load the Exchange's whole manifest, level by level, staging the nodes that are new."""

        def fetch_node(path: str, max_bytes: int) -> bytes:
            digest = f"sha256:{Path(path).stem}"
            with suppress(Refused):
                if digest_of(data := self.folder.fetch(path, max_bytes)) == digest:
                    return data
            return self._stage(path, digest, lambda: exchange.fetch(path, max_bytes))

        manifest = Manifest(exchange.root.manifest, fetch_node)
        unread = {exchange.root.manifest}
        with threads() as pool:
            while unread:
                nodes = list(pool.map(manifest.node, unread))
                children = {child for node in nodes for child in node.children.values()}
                unread = children - manifest.nodes.keys()
                size = (len(manifest.nodes) + len(unread)) * _ASSUMED_NODE_BYTES
                exchange.context.limits.enforce("exchange_bytes", size, "The Exchange's size")
        return manifest

    def _replaceable_files(self, manifest_digest: str | None) -> dict[str, Entry | None]:
        """Return the files that belong to the mirror, each with its entry in the local manifest.

        The root and the manifest's nodes have no entry. Reading stops at the first damaged node,
        so the result may be incomplete.
        """
        files: dict[str, Entry | None] = {ROOT_FILE: None}
        if manifest_digest:
            manifest = Manifest(manifest_digest, self.folder.fetch)
            with suppress(Refused):
                for path, entry in manifest.entries():
                    files[path] = entry
            files |= dict.fromkeys(map(node_path, manifest.nodes))
        return files

    def _has_file(self, path: str, entry: Entry, *, by_hash: bool) -> bool:
        """Return whether the mirror's file matches `entry`, by its hash or else only by size."""
        with suppress(OSError, Refused):
            if by_hash:
                return Entry.of(self.folder.fetch(path, entry.size)) == entry
            return (self._out / path).lstat().st_size == entry.size
        return False

    def update(
        self,
        exchange: OpenExchange,
        old_root: SignedRoot | None,
        on_progress: ProgressCallback,
        repair: bool,
    ) -> MirrorReport:
        """Fetch and verify what the mirror lacks, then move it into place."""
        self._staged_names.clear()
        manifest = self._fetch_manifest(exchange)
        fetched_nodes = len(self._staged_names)
        old_files = self._replaceable_files(old_root.root.manifest if old_root else None)
        new_files = manifest.inventory(exchange.context.limits)
        refuse_errors(windows.unwritable(new_files))

        def needs_hash(path: str, entry: Entry) -> bool:
            """Return whether the size is not enough, as for the files that are read afterwards."""
            is_read = path.startswith((CATALOG_FOLDER, KEYS_FOLDER))
            return repair or is_read or old_files.get(path) != entry

        to_fetch = {
            path: entry
            for path, entry in new_files.items()
            if not self._has_file(path, entry, by_hash=needs_hash(path, entry))
        }
        for path in to_fetch.keys() - old_files.keys():
            if (self._out / path).exists():
                raise already_there(self._out / path, "It is not part of the mirror. Move it away.")

        def stage_and_verify(path: str) -> None:
            entry = to_fetch[path]
            data = self._stage(
                path, entry.digest, lambda: exchange.manifest.read_entry(path, entry)
            )
            if is_artifact_path(path):
                with located(path):
                    load_listed(path, data, exchange.manifest, exchange.context)

        with threads() as pool:
            for done, _ in enumerate(pool.map(stage_and_verify, to_fetch), 1):
                on_progress(done, len(to_fetch))
        self._stage(ROOT_FILE, digest_of(exchange.root_file), lambda: exchange.root_file)
        to_remove = old_files.keys() - {ROOT_FILE, *new_files, *map(node_path, manifest.nodes)}
        learn_from_copy(
            exchange.device,
            SignedBuild(exchange.signed, self._fetch_staged),
            SignedBuild(old_root, self.folder.fetch) if old_root else None,
        )
        staged = {path: self._staging / name for path, name in self._staged_names.items()}
        MirrorUpdate(self._out).apply(staged, to_remove)
        return MirrorReport(
            sequence=exchange.root.sequence,
            digest=exchange.signed.digest,
            files=len(new_files),
            nodes=fetched_nodes,
            fetched=len(to_fetch),
            bytes=sum(entry.size for entry in to_fetch.values()),
            removed=sum(old_files[path] is not None for path in to_remove),
        )
