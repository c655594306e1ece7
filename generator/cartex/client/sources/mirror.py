"""Copy an Exchange, and keep the copy current.

Manifest nodes are named by their digests, so only those that the copy lacks are fetched, and then
only the files whose entries changed. All of it is gathered beside the copy, where a later run finds
it. Renames then put it in place, the root last.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.pinning import Sources
from cartex.core.base.digests import digest_of, sha256_hex
from cartex.core.base.findings import CartexError, Refused, UsageError, refuse_errors
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.merkle import Entry, Manifest, node_path
from cartex.core.exchange.root import ROOT_FILE
from cartex.core.exchange.verification import is_artifact_path, load_listed
from cartex.core.reports import Reportable
from cartex.system import renames, windows
from cartex.system.context import device_context
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import already_there, located
from cartex.system.folders import locked
from cartex.system.parallel import threads


@dataclass(frozen=True)
class Mirrored(Reportable):
    sequence: int
    digest: str
    files: int
    nodes: int
    """Manifest nodes that were fetched."""
    fetched: int
    bytes: int
    removed: int


def mirror(
    sources: Sources, given: str, out: Path, advance: Callable[[int, int], None], *, repair: bool
) -> Mirrored:
    """With `repair`, each file of the copy is hashed. Otherwise its size is taken as a sign."""
    out, context = out.resolve(), device_context()
    with _folder(out), locked(out):
        copy = _Copy(out)
        copy.finish()
        held = copy.folder.signed_root(context)
        if held is None and any(out.iterdir()):
            raise already_there(out, "Choose an empty folder, or one that is a mirror.")
        exchange = sources.open(
            given, expected=Anchor.first(held, context.ed25519) if held else None
        )
        if out.is_relative_to(exchange.location):
            raise UsageError("A mirror can't be the Exchange itself, or lie inside it.")
        return copy.update(exchange, held.root.manifest if held else None, advance, repair)


@contextmanager
def _folder(out: Path) -> Iterator[None]:
    """Make `out`, and leave no empty one behind if nothing comes of it."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except CartexError:
        if is_new:
            with suppress(OSError):
                out.rmdir()
        raise


class _Copy:
    def __init__(self, out: Path) -> None:
        self._out, self.folder = out, ExchangeFolder(out)
        self._staging = out.with_name(f".{out.name}.cartex-mirror")
        self._arrived: dict[str, str] = {}

    def _staged(self, path: str, digest: str) -> Path:
        return self._staging / sha256_hex(f"{digest} {path}".encode())

    def _gather(self, path: str, digest: str, fetch: Callable[[], bytes]) -> bytes:
        staged = self._staged(path, digest)
        data = staged.read_bytes() if staged.is_file() else None
        if data is None or digest_of(data) != digest:
            data = fetch()
            staged.write_bytes(data)
        self._arrived[path] = staged.name
        return data

    def _new_manifest(self, exchange: OpenExchange) -> Manifest:
        def fetch_node(path: str, most: int) -> bytes:
            digest = f"sha256:{Path(path).stem}"
            with suppress(Refused):
                if digest_of(data := self.folder.fetch(path, most)) == digest:
                    return data
            return self._gather(path, digest, lambda: exchange.fetch(path, most))

        manifest, level = Manifest(exchange.root.manifest, fetch_node), {exchange.root.manifest}
        with threads() as pool:
            while level:
                nodes = list(pool.map(manifest.node, level))
                level = {
                    c for node in nodes for c in node.children.values()
                } - manifest.nodes.keys()
                size = (len(manifest.nodes) + len(level)) << 16
                exchange.context.limits.enforce("exchange_bytes", size, "The Exchange's size")
        return manifest

    def _old_files(self, top: str | None) -> dict[str, Entry | None]:
        """What may be replaced. Where the copy's manifest is damaged, it says less."""
        found: dict[str, Entry | None] = {ROOT_FILE: None}
        if top:
            manifest = Manifest(top, self.folder.fetch)
            with suppress(Refused):
                for path, entry in manifest.entries():
                    found[path] = entry
            found |= dict.fromkeys(map(node_path, manifest.nodes))
        return found

    def _holds(self, path: str, entry: Entry, *, by_hash: bool) -> bool:
        with suppress(OSError, Refused):
            if by_hash:
                return Entry.of(self.folder.fetch(path, entry.size)) == entry
            return (self._out / path).lstat().st_size == entry.size
        return False

    def update(
        self,
        exchange: OpenExchange,
        old_top: str | None,
        advance: Callable[[int, int], None],
        repair: bool,
    ) -> Mirrored:
        self._staging.mkdir(exist_ok=True)
        manifest, old = self._new_manifest(exchange), self._old_files(old_top)
        nodes, files = len(self._arrived), manifest.inventory(exchange.context.limits)
        refuse_errors(windows.unwritable(files))
        due = {
            path: entry
            for path, entry in files.items()
            if not self._holds(path, entry, by_hash=repair or old.get(path) != entry)
        }
        for path in due.keys() - old.keys():
            if (self._out / path).exists():
                raise already_there(self._out / path, "It is no part of the mirror. Move it away.")

        def gather(path: str) -> None:
            entry = due[path]
            data = self._gather(
                path, entry.digest, lambda: exchange.manifest.read_entry(path, entry)
            )
            if is_artifact_path(path):
                with located(path):
                    load_listed(path, data, exchange.manifest, exchange.context)

        with threads() as pool:
            for done, _ in enumerate(pool.map(gather, due), 1):
                advance(done, len(due))
        self._gather(ROOT_FILE, digest_of(exchange.root_file), lambda: exchange.root_file)
        gone = old.keys() - {ROOT_FILE, *files, *map(node_path, manifest.nodes)}
        renames.commit(self._staging, self._out, self._arrived.items(), gone)
        size = sum(entry.size for entry in due.values())
        removed = sum(old[path] is not None for path in gone)
        return Mirrored(
            exchange.root.sequence,
            exchange.signed.digest,
            len(files),
            nodes,
            len(due),
            size,
            removed,
        )

    def finish(self) -> None:
        renames.finish(self._staging, self._out)
