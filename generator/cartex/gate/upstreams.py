"""The gate's rule for upstreams: a pull request can't make the pipeline sign a false origin.

Anyone can write a cartridge that names a repository and a commit. So the gate fetches that commit,
packs the folder again, and compares. This is its only use of the network, and it contacts only the
repositories that the base lists. It writes to git's cache in the user's cache folder.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.origin import Origin
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding, Refused, Unreachable, error, warning
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.messages import count
from cartex.gate.state import RegistryState
from cartex.registry.layout import UPSTREAMS, UPSTREAMS_FILE
from cartex.registry.upstreams.listing import Upstream, read_upstreams
from cartex.registry.upstreams.members import UpstreamCommit, open_commit
from cartex.registry.upstreams.packing import pack_for_republishing
from cartex.registry.upstreams.sync import history_rewritten
from cartex.registry.upstreams.synced import SyncedFolder
from cartex.system.files import read_input
from cartex.system.git_remote import open_remote


class _ClaimedOrigin(NamedTuple):
    """A source that the pipeline would sign, and where it says that it came from."""

    path: str
    origin: Origin


def check_origins(
    base: RegistryState, merged: RegistryState, arrivals: list[Coordinate]
) -> Iterator[Finding]:
    """Check the origin of each new release that the pipeline would sign, or say why it can't be."""
    listed, claims = read_upstreams(merged.registry.root), []
    for coordinate in arrivals:
        if coordinate.kind != CARTRIDGE.name or merged.signer_of(coordinate):
            continue
        path = merged.path_of(coordinate)
        provenance = Cartridge(read_input(merged.registry.path_of(coordinate))).provenance
        name = path.split("/")[1] if path.startswith(f"{UPSTREAMS}/") else None
        if name and provenance and provenance.origin.repository == listed[name].url:
            claims.append((name, _ClaimedOrigin(path, provenance.origin)))
        elif name or provenance:
            yield _mismatch(path, "Its origin doesn't agree with the list of upstreams.")
    approved: set[str] = set()
    with suppress(Refused):  # A pull request may repair the base's list.
        approved = {upstream.url for upstream in read_upstreams(base.registry.root).values()}
    for name, sources in adjacency(claims).items():
        if listed[name].url not in approved:
            yield _unchecked(name, sources, "The base doesn't list that repository.")
            continue
        try:
            yield from _check_upstream(base, merged, name, listed[name], sources)
        except Unreachable as problem:
            yield _unchecked(name, sources, str(problem))


def _check_upstream(
    base: RegistryState,
    merged: RegistryState,
    name: str,
    upstream: Upstream,
    sources: list[_ClaimedOrigin],
) -> Iterator[Finding]:
    with open_remote(upstream.url) as remote:
        newest = remote.fetch(upstream.ref)
        with suppress(Refused):
            old = SyncedFolder(base.registry.root, name).read_state()
            is_same_ref = old and (old.url, old.ref) == (upstream.url, upstream.ref)
            if old and is_same_ref and not remote.descends_from(newest, old.commit):
                yield history_rewritten(old.commit, newest).within(f"{UPSTREAMS}/{name}")
        for commit, group in adjacency((each.origin.commit, each) for each in sources).items():
            # A host may serve any fork's commit by its hash, so it must be in the ref's history.
            if not remote.descends_from(newest, commit):
                cause = f"The commit {commit[:12]} is not in the history of the upstream's ref."
                yield from (_mismatch(each.path, cause) for each in group)
                continue
            with open_commit(upstream, remote, commit) as opened:
                for each in group:
                    source = Cartridge(read_input(merged.registry.root / each.path))
                    if not _is_packed_from(opened, source, each):
                        cause = f"It is not what {each.origin.path} holds at {commit[:12]}."
                        yield _mismatch(each.path, cause)


def _is_packed_from(commit: UpstreamCommit, source: Cartridge, claim: _ClaimedOrigin) -> bool:
    """Return whether packing a member at the claimed path gives the source's content and version."""

    def content(cartridge: Cartridge) -> object:
        return cartridge.identity, cartridge.comparable(), cartridge.attestations

    for member in commit.members:
        if member.record.path == claim.origin.path:
            with suppress(Refused):
                packed = pack_for_republishing(commit, member, PurePosixPath(claim.path).stem)
                if content(Cartridge(packed.data)) == content(source):
                    return True
    return False


def _mismatch(path: str, cause: str) -> Finding:
    advice = "Delete it, and let `cartex upstream sync` write it."
    return error("origin-mismatch", f"{cause} {advice}", path)


def _unchecked(name: str, sources: list[_ClaimedOrigin], cause: str) -> Finding:
    message = (
        f"The origin of {count(len(sources), 'release')} from {name} was not checked. {cause} "
        "Merge this only if you or the scheduled job made it."
    )
    return warning("origin-unchecked", message, UPSTREAMS_FILE)
