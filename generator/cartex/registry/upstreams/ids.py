"""Choose the id of each skill and plugin of an upstream. This module only reads the registry.

An id is given once and then kept, so that a name never comes to mean someone else's content. Where
another upstream or the operator has the id already, the upstream's name goes in front of it.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.names import id_from
from cartex.registry.adding.sources import sources_inside
from cartex.registry.layout import SOURCES, UPSTREAMS, Registry
from cartex.registry.upstreams.members import UpstreamMember
from cartex.registry.upstreams.synced import SyncedMember
from cartex.system.files import read_input


def assign_ids(
    registry: Registry,
    name: str,
    url: str,
    members: list[UpstreamMember],
    known: dict[str, SyncedMember],
) -> dict[str, UpstreamMember]:
    """Return the members of the upstream `name` by id. `known` is what its last sync recorded."""
    id_by_key = {record.key: each for each, record in known.items()}
    assigned = {id_by_key[m.record.key]: m for m in members if m.record.key in id_by_key}
    new = [member for member in members if member.record.key not in id_by_key]
    if not new:
        return assigned
    # A folder that has moved keeps its id, unless it is unclear which folder that is.
    gone = {each: record for each, record in known.items() if each not in assigned}
    gone_ids = {(record.kind, record.name): each for each, record in gone.items()}
    uses = Counter((r.kind, r.name) for r in (*gone.values(), *(m.record for m in new)))
    taken = {*known, *_ids_of_other_sources(registry, name)}
    for member in new:
        label = member.record.kind, member.record.name
        if label in gone_ids and uses[label] == 2:
            chosen = gone_ids[label]
        else:
            chosen = next(
                each
                for each in _choices(name, member)
                if each not in taken and _may_continue(registry, each, url, member.record)
            )
        taken.add(chosen)
        assigned[chosen] = member
    return assigned


def _choices(upstream_name: str, member: UpstreamMember) -> Iterator[str]:
    yield member.packable.id
    qualified = id_from(f"{upstream_name}-{member.packable.id}") or upstream_name
    yield qualified
    suffix = ascii(member.record.key)
    while True:
        suffix = sha256_hex(suffix.encode())[:8]
        yield f"{qualified[:55].rstrip('-')}-{suffix}"


def _ids_of_other_sources(registry: Registry, name: str) -> Iterator[str]:
    """Yield the ids of the other upstreams' cartridges, and those that `sources/` would get."""
    for file in (registry.root / UPSTREAMS).glob("*/*.acx"):
        if file.parent.name != name:
            yield file.stem
    if (registry.root / SOURCES).is_dir():
        yield from filter(None, (id_from(s.name) for s in sources_inside(registry.root / SOURCES)))


def _may_continue(registry: Registry, wanted: str, url: str, record: SyncedMember) -> bool:
    """Return whether every release with this id, if there is any, came from the same folder."""
    publisher = registry.config.publisher or "*"
    for file in (registry.root / CARTRIDGE.folder).glob(f"{publisher}/{wanted}/*/cartridge.acx"):
        with suppress(CartexError):
            provenance = Cartridge(read_input(file)).provenance
            origin = provenance and provenance.origin
            if origin and (origin.repository, origin.path) == (url, record.path):
                continue
        return False
    return True
