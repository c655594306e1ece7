"""Give distinct names to folders that want the same one. This module does no I/O."""

from collections import Counter
from pathlib import PurePosixPath

from cartex.core.base import names
from cartex.core.base.digests import sha256_hex
from cartex.core.base.names import id_from


def unique_names(wanted: dict[str, str]) -> dict[str, str]:
    """Return the map from folders to names with every name made unique.

    A shared name gains the name of a parent folder. If it is still shared, it gains a hash of its
    path.
    """

    def with_parent(prefix: str, name: str) -> str:
        parents = [
            p for p in PurePosixPath(prefix).parts[:-1] if names.slug(p) not in ("skills", name)
        ]
        if not parents:
            return name
        return id_from(f"{parents[-1]}-{name}") or name

    def with_hash(prefix: str, name: str) -> str:
        return f"{name[:55].rstrip('-')}-{sha256_hex(prefix.encode(errors='replace'))[:8]}"

    for qualify in (with_parent, with_hash):
        uses = Counter(wanted.values())
        wanted = {p: qualify(p, name) if uses[name] > 1 else name for p, name in wanted.items()}
    return wanted
