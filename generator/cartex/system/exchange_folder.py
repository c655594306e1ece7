"""A built Exchange on disk."""

from collections.abc import Collection
from pathlib import Path

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import listing
from cartex.core.exchange.merkle import Manifest, changed, missing, node_path
from cartex.core.exchange.root import ROOT_FILE, SignedRoot, read_root
from cartex.core.exchange.verification import verify_exchange
from cartex.core.reports import Report
from cartex.core.trust.context import Context
from cartex.system.files import files_under


class ExchangeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def fetch(self, name: str, most: int) -> bytes:
        path = self.path / name
        if path.is_symlink() or not path.is_file():
            raise missing(name)
        if path.stat().st_size > most:
            raise changed(name)
        return path.read_bytes()

    def verify(self, context: Context) -> Report:
        return verify_exchange(self.fetch, files_under(self.path), context)

    def signed_root(self, context: Context) -> SignedRoot | None:
        """None unless the folder has a sound root."""
        try:
            return read_root(self.fetch(ROOT_FILE, context.limits.document_bytes), context)
        except Refused:
            return None

    def require_successor(self, signed: SignedRoot, context: Context) -> None:
        """Refuse to put an older build of this folder's Exchange in its place."""
        if (held := self.signed_root(context)) and held.root.id == signed.root.id:
            refuse_errors(signed.rollback_faults(held.root.sequence, held.digest))

    def require_replaceable(self, context: Context, present: Collection[str] = ()) -> None:
        """Refuse unless all that would be lost is an Exchange's own files.

        A caller that has just listed them passes them as `present`.
        """
        if not self.path.exists():
            return
        foreign = set(present or files_under(self.path)) if self.path.is_dir() else {self.path.name}
        try:
            root = read_root(self.fetch(ROOT_FILE, context.limits.document_bytes), context).root
            manifest = Manifest(root.manifest, self.fetch)
            foreign -= {ROOT_FILE, *dict(manifest.entries()), *map(node_path, manifest.nodes)}
        except Refused:
            pass
        self.refuse_foreign(foreign)

    def refuse_foreign(self, foreign: set[str]) -> None:
        if foreign:
            message = (
                f"It holds what is no part of a signed Exchange: {listing(sorted(foreign))}. "
                "Move that away, or choose another folder."
            )
            if (self.path / ROOT_FILE).is_file():
                message += " If none of it is yours, the Exchange is damaged: remove the folder."
            raise Refused(error("output-exists", message, str(self.path)))
