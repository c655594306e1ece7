"""Bring an upstream's sources up to its newest commit. This is the work of `cartex upstream`.

This module has git fetch the repository, and writes only the list of upstreams and the folder
`upstreams/NAME/` in the registry. It signs nothing, and never changes a release or its status.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import Fact
from cartex.core.base.findings import (
    Finding,
    Refused,
    Unreachable,
    UsageError,
    error,
    errors_in,
    info,
    warning,
)
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import listing, quoted
from cartex.core.reports import Reportable
from cartex.core.review.diff import compare
from cartex.registry.layout import UPSTREAMS_FILE, Registry
from cartex.registry.upstreams.edits import find_edits
from cartex.registry.upstreams.ids import assign_ids
from cartex.registry.upstreams.listing import Upstream, read_upstreams, record_upstream
from cartex.registry.upstreams.members import (
    UpstreamCommit,
    UpstreamMember,
    open_commit,
    settings_hash,
)
from cartex.registry.upstreams.packing import pack_for_republishing
from cartex.registry.upstreams.synced import RecordedError, SyncedFolder, SyncedMember, SyncState
from cartex.system.files import read_input, write_file
from cartex.system.folders import locked
from cartex.system.git_export import list_files
from cartex.system.git_remote import open_remote
from cartex.system.parallel import map_in_processes

_PACKING_COST = 30
"""Packing one member takes about this many milliseconds."""
_NOTHING_SELECTED = "It has no skill or plugin, or none that --include and --exclude allow."

Action = Literal["added", "changed", "removed", "refused", "unchanged"]


@dataclass(frozen=True, slots=True)
class MemberResult:
    """What a sync did with one skill or plugin. The field names are keys of `--json`."""

    id: str
    kind: str
    path: str
    action: Action
    new_facts: list[Fact] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class SyncReport(Reportable):
    """What a sync did with one upstream."""

    upstream: str
    url: str
    ok: bool
    commit: str | None = None
    """None if the upstream could not be synced at all."""
    previous_commit: str | None = None
    members: list[MemberResult] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    reachable: bool = True


def add_upstream(registry: Registry, name: str, upstream: Upstream) -> SyncReport:
    """Sync a new upstream, and list it. If that raises an error, nothing is listed."""
    with locked(registry.root):
        listed = read_upstreams(registry.root)
        if listed.get(name, upstream) != upstream:
            raise UsageError(
                f"There is already an upstream called {name}. Choose another name, or edit it in "
                f"{registry.root / UPSTREAMS_FILE}."
            )
        LIMITS.enforce("upstreams", len({name, *listed}), "The number of upstreams")
        report = _sync(registry, name, upstream)
        if name not in listed:
            record_upstream(registry.root, name, upstream)
        return report


def sync_upstreams(registry: Registry, only: str | None = None) -> Iterator[SyncReport]:
    """Sync every upstream, or the one named. One that fails doesn't stop the others."""
    with locked(registry.root):
        listed = read_upstreams(registry.root)
        if only is not None and only not in listed:
            known = f"There are: {listing(listed)}." if listed else "`upstream add` adds one."
            raise UsageError(f"There is no upstream called {quoted(only)}. {known}")
        for name in [only] if only else listed:
            failed = SyncReport(name, listed[name].url, ok=False)
            try:
                yield _sync(registry, name, listed[name])
            except Refused as refusal:
                yield replace(failed, findings=list(refusal.findings))
            except (Unreachable, OSError) as problem:
                yield replace(
                    failed, findings=[error("unreachable", str(problem))], reachable=False
                )


def history_rewritten(old: str, new: str) -> Finding:
    """Return the warning for a commit that doesn't descend from the one that was synced before."""
    message = (
        f"The history was rewritten: {new[:12]} doesn't descend from {old[:12]}, which was synced "
        "before. Ask the authors why, before you publish."
    )
    return warning("history-rewritten", message)


def _sync(registry: Registry, name: str, upstream: Upstream) -> SyncReport:
    folder, settings = SyncedFolder(registry.root, name), settings_hash(upstream)
    old = folder.read_state()
    records = dict(old.members) if old else {}
    present = {each: record for each, record in records.items() if record.fingerprint}
    results = {each: _as_before(each, record) for each, record in present.items()}
    # The last sync can be built on only if its settings still hold, and its files are all there.
    is_complete = all(_is_kept(folder, each, record) for each, record in present.items())
    reusable = old.commit if old and old.settings == settings and is_complete else None
    findings: list[Finding] = []
    with open_remote(upstream.url) as remote:
        commit = remote.fetch(upstream.ref)
        if commit != reusable:
            edits = None
            if old and (old.url, old.ref) == (upstream.url, upstream.ref):
                if not remote.descends_from(commit, old.commit):
                    findings.append(history_rewritten(old.commit, commit))
                elif reusable:
                    before, after = list_files(remote, reusable), list_files(remote, commit)
                    edits = find_edits(before, after, present)
            with open_commit(upstream, remote, commit, edits.files if edits else None) as opened:
                if edits:
                    known, ids = edits.members, {r.key: each for each, r in edits.members.items()}
                    members = {ids[m.record.key]: m for m in opened.members if m.record.key in ids}
                else:
                    findings += opened.findings()
                    if not (opened.members or records):
                        raise Refused(*findings, error("nothing-to-pack", _NOTHING_SELECTED))
                    known = dict(records)
                    members = assign_ids(registry, name, upstream.url, opened.members, known)
                new_results, new_records = _update_sources(folder, opened, members, known)
            results |= {result.id: result for result in new_results}
            records = dict(sorted((records | new_records).items()))
            url, ref = upstream.url, upstream.ref
            folder.write_state(
                SyncState(url=url, ref=ref, commit=commit, settings=settings, members=records)
            )
    ordered = sorted(results.values(), key=lambda result: (result.path, result.id))
    ok = all(result.action != "refused" for result in ordered)
    return SyncReport(
        name, upstream.url, ok, commit, old.commit if old else None, ordered, findings
    )


def _is_kept(folder: SyncedFolder, cartridge_id: str, record: SyncedMember) -> bool:
    """Return whether the folder still has the outcome of packing this member."""
    return bool(record.errors) or folder.source(cartridge_id).is_file()


def _as_before(cartridge_id: str, record: SyncedMember) -> MemberResult:
    errors = [each.to_finding() for each in record.errors or ()]
    action: Action = "refused" if errors else "unchanged"
    return MemberResult(cartridge_id, record.kind, record.path, action, findings=errors)


def _update_sources(
    folder: SyncedFolder,
    commit: UpstreamCommit,
    members: dict[str, UpstreamMember],
    known: dict[str, SyncedMember],
) -> tuple[list[MemberResult], dict[str, SyncedMember]]:
    """Pack the members that changed, and delete the sources of those that are gone.

    Return the result for each, and the records to keep.
    """
    results, records, to_pack = [], dict(known), []
    for each, member in members.items():
        old = known.get(each)
        is_same = old and (old.key, old.fingerprint) == (
            member.record.key,
            member.record.fingerprint,
        )
        if old and is_same and _is_kept(folder, each, old):
            results.append(_as_before(each, old))
        else:
            to_pack.append(each)
    costs = [_PACKING_COST] * len(to_pack)
    for result in map_in_processes(_update_source, (folder, commit, members), to_pack, costs):
        errors = list(map(RecordedError.of, errors_in(result.findings))) or None
        records[result.id] = members[result.id].record.model_copy(update={"errors": errors})
        results.append(result)
    for each, old in known.items():
        if each not in members and old.fingerprint:
            folder.source(each).unlink(missing_ok=True)
            records[each] = old.model_copy(update={"fingerprint": None, "errors": None})
            cause = "gone from the repository" if commit.upstream.selects(old.path) else "excluded"
            message = f"It is {cause}. Its releases stay, until `cartex status` withdraws them."
            gone = warning("upstream-removed", message, old.path)
            results.append(MemberResult(each, old.kind, old.path, "removed", findings=[gone]))
    return results, records


def _update_source(
    shared: tuple[SyncedFolder, UpstreamCommit, dict[str, UpstreamMember]], cartridge_id: str
) -> MemberResult:
    """Pack one member, and write its cartridge unless that has the same content as the last."""
    folder, commit, members = shared
    member, source = members[cartridge_id], folder.source(cartridge_id)
    result = MemberResult(cartridge_id, member.record.kind, member.record.path, "added")
    try:
        data, new, findings = pack_for_republishing(commit, member, cartridge_id)
    except Refused as refusal:
        return replace(result, action="refused", findings=errors_in(refusal.findings))
    diff = None
    if source.is_file():
        with suppress(Refused):  # A damaged source is replaced.
            old = Cartridge(read_input(source))
            diff = compare(old, new, patches=False)
            if not diff.changes and old.identity == new.identity:
                return replace(result, action="unchanged")
    write_file(source, data)
    if diff:
        return replace(result, action="changed", new_facts=diff.new_facts, findings=findings)
    if cartridge_id != member.packable.id:
        message = f"Something else has the id {member.packable.id}, so this is {cartridge_id}."
        findings.append(info("name-collision", message, member.record.path))
    return replace(result, new_facts=new.facts(), findings=findings)
