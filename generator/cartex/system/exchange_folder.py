"""Read and check an Exchange (the static site that `cartex build` makes) in a local folder.

An Exchange's root is its signed `exchange.json`. The root holds the digest of the manifest, which
lists every other file. This module only reads the folder. Commands that replace such a folder call
it first, to check that nothing would be lost.
"""

from collections.abc import Collection
from pathlib import Path

from cartex.core.base.findings import Refused, Unreachable, error, refuse_errors
from cartex.core.base.messages import listing
from cartex.core.exchange.merkle import Manifest, changed, missing, node_path
from cartex.core.exchange.root import ROOT_FILE, SignedRoot, read_root
from cartex.core.exchange.verification import verify_exchange
from cartex.core.reports import Report
from cartex.core.trust.context import Context
from cartex.system.files import files_under

MAX_REBUILDS = 5
"""How often a reader starts again because the Exchange was rebuilt while it was reading."""


def keeps_changing(location: str) -> Unreachable:
    """Return the error for an Exchange that was rebuilt during each attempt to read it."""
    return Unreachable(f"{location} keeps being rebuilt while it is read. Try again later.")


class ExchangeFolder:
    """A local folder that holds an Exchange, or to which one is about to be written."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def fetch(self, name: str, max_bytes: int) -> bytes:
        """Return the bytes of the file with the relative path `name`.

        Raise `Refused` if it is missing, is a symbolic link, or is larger than `max_bytes`.
        """
        path = self.path / name
        try:
            if path.is_symlink() or not path.is_file():
                raise missing(name)
            if path.stat().st_size > max_bytes:
                raise changed(name)
            return path.read_bytes()
        except FileNotFoundError:  # A new build has just removed it.
            raise missing(name) from None

    def verify(self, context: Context) -> Report:
        """Check the root's signature and every file in the folder, and return the report.

        If the check fails because a new build replaced the folder meanwhile, it starts again. Raise
        `Unreachable` if that keeps happening.
        """
        for _ in range(MAX_REBUILDS):
            root_before = self._root_file(context)
            try:
                report = verify_exchange(self.fetch, list(files_under(self.path)), context)
            except FileNotFoundError:  # A new build removed a folder while it was being listed.
                if self.path.is_dir():
                    continue
                raise
            if report.ok or self._root_file(context) == root_before:
                return report
        raise keeps_changing(str(self.path))

    def _root_file(self, context: Context) -> bytes | None:
        try:
            return self.fetch(ROOT_FILE, context.limits.document_bytes)
        except Refused:
            return None

    def signed_root(self, context: Context) -> SignedRoot | None:
        """Return the folder's root, or None if it is missing or fails verification."""
        try:
            return read_root(self.fetch(ROOT_FILE, context.limits.document_bytes), context)
        except Refused:
            return None

    def require_successor(self, signed: SignedRoot, context: Context) -> None:
        """Raise `Refused` if writing the build `signed` here would roll this Exchange back.

        Nothing is checked if the folder has no valid root, or holds a different Exchange.
        """
        current = self.signed_root(context)
        if current and current.root.id == signed.root.id:
            refuse_errors(signed.rollback_faults(current.root.sequence, current.digest))

    def require_replaceable(self, context: Context, present: Collection[str] = ()) -> None:
        """Raise `Refused` if the folder holds any file that its signed manifest doesn't list.

        Replacing the folder would delete such a file. A caller that has just listed the folder can
        pass the relative paths as `present`, so that it isn't listed again.
        """
        if not self.path.exists():
            return
        foreign = set(present or files_under(self.path)) if self.path.is_dir() else {self.path.name}
        try:
            root = read_root(self.fetch(ROOT_FILE, context.limits.document_bytes), context).root
            manifest = Manifest(root.manifest, self.fetch)
            foreign -= {ROOT_FILE, *dict(manifest.entries()), *map(node_path, manifest.nodes)}
        except Refused:
            pass  # Without a valid root and manifest, every file counts as foreign.
        self.refuse_foreign(foreign)

    def refuse_foreign(self, foreign: set[str]) -> None:
        """Raise `Refused` if there are `foreign` paths, which don't belong to the Exchange."""
        if foreign:
            message = (
                f"It holds files that are not part of a signed Exchange: {listing(sorted(foreign))}. "
                "Move them away, or choose another folder."
            )
            if (self.path / ROOT_FILE).is_file():
                message += " If none of them is yours, the Exchange is damaged: remove the folder."
            raise Refused(error("output-exists", message, str(self.path)))
