"""Build an Exchange. The same registry, key and time give the same bytes, with a cache or without.

1. Open each release that the last build didn't see (`releases`).
2. Judge them all afresh, under today's keys, statuses and date (`survey`).
3. Do the jobs whose inputs have changed (`jobs`).
4. Sign the list of all files, and put them in the output's place (`previous`).
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cartex.builder import jobs
from cartex.builder.cache.previous_output import Previous
from cartex.builder.cache.store import Cache, Done, Remembered
from cartex.builder.indexes import client_files
from cartex.builder.indexes.search_index import SearchPlan, plan_search
from cartex.builder.output import Output
from cartex.builder.pages import site_jobs
from cartex.builder.pages.shell import require_assets
from cartex.builder.releases import Releases
from cartex.core.base.collector import collector_paused
from cartex.core.base.findings import Finding, Refused, UsageError, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.timestamps import format_time
from cartex.core.exchange.merkle import Entry, build_tree
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, ROOT_VERSION, Root, RootDocument
from cartex.core.parsing import jsontext
from cartex.core.signing.keys import Signer
from cartex.registry.layout import SOURCES, TEMPLATES, Registry
from cartex.registry.survey import Survey, survey_registry
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import staging_for
from cartex.system.renames import remove_file

UNNAMED_OPERATOR = "exchange.invalid"
"""Signs the root of a registry that names no publisher. No namespace proof can cover it."""


@dataclass(frozen=True, slots=True)
class Issue:
    """What sets one build's root apart from the next."""

    signer: Signer
    when: datetime
    operator: str | None = None
    sequence: int | None = None
    lifetime: timedelta | None = None


@dataclass(frozen=True, slots=True)
class Built:
    root: Root
    digest: str
    artifacts: int
    files: int
    opened: int
    """How many artifacts were read, and not taken from the cache."""


def check_output(registry: Registry, out: Path) -> None:
    """What can be told at a glance. `build` looks at every file."""
    if registry.root.resolve().is_relative_to(out.resolve()):
        raise UsageError(f"The output folder {out} holds the registry. Choose another with --out.")
    for name in (SOURCES, TEMPLATES, *(kind.folder for kind in KINDS.values())):
        if out.resolve().is_relative_to(registry.root.resolve() / name):
            raise UsageError(
                f"The next build would read {out} as part of {name}/. Choose another with --out."
            )
    if not (out / ROOT_FILE).exists() and out.exists():
        with staging_for(out.resolve()):
            ExchangeFolder(out).require_replaceable(registry.context)


def build(registry: Registry, out: Path, issue: Issue, earlier_faults: list[Finding]) -> Built:
    """`out` changes only if all goes well. `earlier_faults` are reported with the registry's own."""
    require_assets()
    check_output(registry, out)
    with collector_paused():  # Until all that `_build` made has been freed.
        return _build(registry, out.resolve(), issue, earlier_faults)


def _build(registry: Registry, out: Path, issue: Issue, earlier_faults: list[Finding]) -> Built:
    with staging_for(out) as staging:
        (new := staging / "files").mkdir()
        cache = Cache(out, registry.config, issue.signer)
        previous = Previous(out, cache, registry.context)
        with previous.being_checked():
            releases = Releases(registry, staging, new, previous.remembered.releases)  # Step 1
            survey = survey_registry(registry, releases.summaries, earlier_faults)  # Step 2
            plan = _plan(registry, survey, releases, issue.when)

        site = jobs.Site(registry, survey, releases.prepared, releases.spooled, new, previous.held)
        desk = jobs.Desk(site)
        tops, keyed = _do_jobs(plan, desk, site, releases, previous)  # Step 3
        desk.output.entries |= _copies(survey, releases, previous, new)

        files = {path: entry for done in keyed.values() for path, entry in done.files.items()}
        if registry.config.site:
            site_jobs.write_last_files(desk, files | desk.output.entries)
        listed = files | desk.output.entries
        root, digest, root_file = _sign(registry, issue, listed, tops, desk.output)  # Step 4
        marks = previous.replace_with(staging, new, files | desk.output.entries)
        cache.save(root_file, Remembered(releases.to_remember, keyed, desk.output.entries, marks))
    return Built(root, digest, len(survey.releases), len(listed), len(releases.spooled))


class _Plan(NamedTuple):
    search: SearchPlan
    shards: list[jobs.Job]
    others: list[jobs.Job]


def _plan(registry: Registry, survey: Survey, releases: Releases, when: datetime) -> _Plan:
    others = list(client_files.other_jobs(survey))
    if registry.config.site:
        others += site_jobs.site_jobs(survey, format_time(when))
    return _Plan(plan_search(survey, releases.prepared), client_files.catalog_jobs(survey), others)


def _do_jobs(
    plan: _Plan, desk: jobs.Desk, site: jobs.Site, releases: Releases, previous: Previous
) -> tuple[dict[str, str], dict[bytes, Done]]:
    """(the catalog's and the index's tops, the jobs to remember). The rest's files go to `desk`."""
    search, shards, others = plan
    everything = [*search.jobs.values(), *shards, *others]
    results = jobs.run(everything, site, releases, previous)
    keyed = {}
    for job, done in zip(everything, results, strict=True):
        if job.key:
            keyed[job.key] = done
        else:
            desk.output.entries |= done.files
    values = (done.value for done in results)
    return {
        "search": search.finish([next(values) for _ in search.jobs], desk.output),
        "catalog": client_files.write_catalog_top([next(values) for _ in shards], desk.output),
    }, keyed


def _copies(survey: Survey, releases: Releases, previous: Previous, new: Path) -> dict[str, Entry]:
    """The artifacts and the skills' archives to publish. Step 1 staged some that aren't wanted."""
    wanted = [
        (coordinate, ARTIFACTS + coordinate.registry_path, x.file)
        for coordinate, x in survey.releases.items()
    ]
    for coordinate in (release.coordinate for release in survey.current_releases()):
        wanted += [
            (coordinate, x.path, x.file) for x in releases.prepared[coordinate.registry_path].offers
        ]
    releases.reopen(
        coordinate for coordinate, path, entry in wanted if previous.held.get(path) != entry
    )
    entries = {path: entry for _, path, entry in wanted}
    for path in releases.staged.keys() - entries.keys():
        remove_file(new, path)
    return entries


def _sign(
    registry: Registry, issue: Issue, files: dict[str, Entry], tops: dict[str, str], output: Output
) -> tuple[Root, str, bytes]:
    """Write the manifest and the root. Gives back the root, its digest and its file."""
    manifest, nodes = build_tree(files)
    root = _root(registry, issue, {"manifest": manifest, **tops})
    document = RootDocument(root.to_json())
    operator = issue.operator or registry.config.publisher or UNNAMED_OPERATOR
    root_file = jsontext.pretty(document.signed(issue.signer, operator, issue.when))
    output.write_all(nodes | {ROOT_FILE: root_file})
    return root, document.digest, root_file


def _root(registry: Registry, issue: Issue, tops: dict[str, str]) -> Root:
    key, recovery, handovers = issue.signer.public, registry.recovery_key(), registry.handovers()
    if handovers and handovers[-1].new != key:
        message = f"The Exchange was handed to {handovers[-1].new.keyid}. Build with that key."
        raise Refused(error("signer-mismatch", message))
    return Root.read(
        {
            "schemaVersion": ROOT_VERSION,
            "id": registry.config.id or f"exchange-{key.keyid[-16:]}",
            "name": registry.config.name,
            "sequence": int(issue.when.timestamp()) if issue.sequence is None else issue.sequence,
            "issuedAt": format_time(issue.when),
            "expiresAt": format_time(issue.when + issue.lifetime) if issue.lifetime else None,
            "keys": {"root": key.pem, "recovery": recovery.pem if recovery else None},
            "handovers": [handover.document for handover in handovers] or None,
            **tops,
        }
    )
