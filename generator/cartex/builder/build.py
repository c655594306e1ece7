"""Build an Exchange, which is a signed static site, from a registry's folder of releases.

1. Read each release that the cache doesn't have (`releases`).
2. Check all the releases against today's keys, statuses, policy and date (`registry.survey`).
3. Run the jobs that write pages and indexes, except those whose inputs are unchanged (`jobs`).
4. Sign the list of all the files, and put them in the output folder (`cache.previous_output`).

A build reads the registry, writes to a staging folder beside the output, replaces the output, and
saves a cache and its sequence number in the user's folders. It starts worker processes and uses no
network. The same registry, key, time and sequence number give the same bytes, with a cache or
without one.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cartex.builder.cache.previous_output import PreviousOutput
from cartex.builder.cache.store import BuildCache, BuildCacheEntry, JobResult
from cartex.builder.hosts.offer import HostOffer
from cartex.builder.indexes import client_files
from cartex.builder.indexes.search_index import SearchPlan, plan_search
from cartex.builder.jobs import BuildInputs, Job, JobContext, run_jobs
from cartex.builder.output import OutputWriter
from cartex.builder.pages import site_jobs
from cartex.builder.pages.shell import require_assets
from cartex.builder.releases import ReleaseLoader
from cartex.builder.sequence import sequenced
from cartex.builder.static_hosts import limit_warnings
from cartex.core.base.findings import Finding, Refused, UsageError, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.timestamps import format_time
from cartex.core.exchange.merkle import Entry, build_tree
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, ROOT_VERSION, Root, RootDocument
from cartex.core.parsing import jsontext
from cartex.core.signing.keys import Signer
from cartex.registry.layout import SOURCES, TEMPLATES, Registry
from cartex.registry.survey import Survey, survey_registry
from cartex.system import clock
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import staging_for
from cartex.system.renames import remove_file

UNNAMED_OPERATOR = "exchange.invalid"
"""The name that signs the root if the registry names no publisher. Nobody can prove to own it."""


@dataclass(frozen=True, slots=True)
class RootSettings:
    """How to sign the Exchange's root, the file `exchange.json` that covers all the others."""

    signer: Signer
    when: datetime
    operator: str | None = None
    """The name to sign as. By default it is the registry's publisher."""
    sequence: int | None = None
    """The build's number. By default it is `when` in seconds, or more if an earlier build had that."""
    lifetime: timedelta | None = None
    """How long clients accept the build. By default it never expires."""
    is_trial: bool = False
    """Whether the output will be thrown away. Then any key may sign, and nothing is remembered."""


@dataclass(frozen=True, slots=True)
class BuildResult:
    """The root that a build signed, its digest, and how many releases and files it covers."""

    root: Root
    digest: str
    artifacts: int
    files: int
    opened: int
    """How many releases were read from the registry, and not taken from the cache."""
    findings: tuple[Finding, ...] = ()
    """Any warning about the sequence number, a policy's exceptions or a static host's limits."""


class _JobPlan(NamedTuple):
    """Every job of one build. The search and catalog jobs return values that the root needs."""

    search: SearchPlan
    catalog_shards: list[Job]
    others: list[Job]


class _JobsOutcome(NamedTuple):
    index_digests: dict[str, str]
    """The root's `search` and `catalog` fields, which identify the top file of each index."""
    cached_results: dict[bytes, JobResult]
    """The results of the jobs that have a cache key, by that key."""


def check_output(registry: Registry, out: Path) -> None:
    """Raise an error if `out` overlaps the registry's inputs, or has files and is no Exchange.

    This is a quick check to run before any work. `build` also checks each file of an Exchange.
    """
    if registry.root.resolve().is_relative_to(out.resolve()):
        raise UsageError(f"The output folder {out} holds the registry. Choose another with --out.")
    for name in (SOURCES, TEMPLATES, *(kind.folder for kind in KINDS.values())):
        if out.resolve().is_relative_to(registry.root.resolve() / name):
            raise UsageError(
                f"The next build would read {out} as part of {name}/. Choose another with --out."
            )
    if not (out / ROOT_FILE).exists() and out.exists():
        ExchangeFolder(out).require_replaceable(registry.context)


def build(
    registry: Registry, out: Path, settings: RootSettings, earlier_errors: list[Finding]
) -> BuildResult:
    """Build the registry's Exchange into the folder `out`, which changes only if all goes well.

    Raise `Refused` with `earlier_errors` and the registry's own errors, if there are any.
    """
    require_assets()
    check_output(registry, out)
    out = out.resolve()
    with staging_for(out) as staging:
        new_folder = staging / "files"
        new_folder.mkdir()
        cache = BuildCache(out, registry, settings.signer)
        previous = PreviousOutput(out, cache, registry.context)
        with previous.check_in_background():
            loader = ReleaseLoader(registry, staging, new_folder, previous.cached.releases)
            loader.load_all()  # Step 1
            survey = survey_registry(registry, loader.summaries, earlier_errors)  # Step 2
            downloads = {c: loader.loaded[c.registry_path].downloads for c in survey.releases}
            offer = HostOffer(survey, registry.config, downloads)
            plan = _plan_jobs(registry, survey, offer, loader, settings.when)

        inputs = BuildInputs(
            registry,
            survey,
            offer,
            loader.loaded,
            loader.spooled,
            new_folder,
            previous.reusable_files,
        )
        context = JobContext(inputs)
        output = context.output  # It lists every file that no job with a cache key wrote.
        index_digests, cached_results = _run_plan(plan, inputs, loader, previous, output)  # Step 3
        output.entries |= _stage_downloads(inputs, loader)
        job_files: dict[str, Entry] = {}
        for result in cached_results.values():
            job_files |= result.files
        if registry.config.site:
            site_jobs.write_file_lists(context, job_files | output.entries)

        signed_files = job_files | output.entries  # Step 4
        manifest_digest, manifest_files = build_tree(signed_files)
        root = _make_root(registry, settings, {"manifest": manifest_digest, **index_digests})
        findings: list[Finding] = []
        if not settings.is_trial:
            old_root = ExchangeFolder(out).signed_root(registry.context)
            root, findings = sequenced(root, old_root, is_fixed=settings.sequence is not None)
        document = RootDocument(root.to_json())
        operator = settings.operator or registry.config.publisher or UNNAMED_OPERATOR
        root_file = jsontext.pretty(document.signed(settings.signer, operator, settings.when))
        output.write_all(manifest_files | {ROOT_FILE: root_file})
        stat_hashes = previous.replace_with(new_folder, job_files | output.entries)
        entry = BuildCacheEntry(
            loader.entries_to_cache(), cached_results, output.entries, stat_hashes
        )
        if not settings.is_trial:
            cache.save(root_file, entry)
    findings += registry.policies.expiry_warnings(registry.context.now)
    findings += limit_warnings(
        registry.config, {path: file.size for path, file in (signed_files | output.entries).items()}
    )
    return BuildResult(
        root,
        document.digest,
        len(survey.releases),
        len(signed_files),
        len(loader.spooled),
        tuple(findings),
    )


def try_build(registry: Registry, out: Path, signer: Signer) -> None:
    """Build into the temporary folder `out`, only to raise whatever a real build would."""
    build(registry, out, RootSettings(signer, clock.stamp(), is_trial=True), [])


def _plan_jobs(
    registry: Registry, survey: Survey, offer: HostOffer, loader: ReleaseLoader, when: datetime
) -> _JobPlan:
    others = list(client_files.other_jobs(survey))
    if registry.config.site:
        others += site_jobs.site_jobs(survey, offer, format_time(when))
    search = plan_search(survey, loader.loaded, has_manual=registry.config.site)
    return _JobPlan(search, client_files.catalog_jobs(survey), others)


def _run_plan(
    plan: _JobPlan,
    inputs: BuildInputs,
    loader: ReleaseLoader,
    previous: PreviousOutput,
    output: OutputWriter,
) -> _JobsOutcome:
    """Run the jobs, and then write the top files of the search index and the catalog.

    The files of a job that has no cache key are added to the entries of `output`.
    """
    jobs = [*plan.search.jobs.values(), *plan.catalog_shards, *plan.others]
    results = run_jobs(jobs, inputs, loader, previous.cached.jobs)
    cached_results = {}
    for job, result in zip(jobs, results, strict=True):
        if job.cache_key:
            cached_results[job.cache_key] = result
        else:
            output.entries |= result.files
    values = (result.value for result in results)
    segments = [next(values) for _ in plan.search.jobs]
    shard_digests = [next(values) for _ in plan.catalog_shards]
    index_digests = {
        "search": plan.search.write_top_file(segments, output),
        "catalog": client_files.write_catalog_top(shard_digests, output),
    }
    return _JobsOutcome(index_digests, cached_results)


def _stage_downloads(inputs: BuildInputs, loader: ReleaseLoader) -> dict[str, Entry]:
    """Stage the artifacts and other downloads that the old output lacks, and return all of them.

    Step 1 staged these files before any status was known. Those that are not to be published, such
    as the archives of a withdrawn release, are removed from the staging folder again.
    """
    downloads = [
        (coordinate, ARTIFACTS + coordinate.registry_path, release.file)
        for coordinate, release in inputs.survey.releases.items()
    ]
    downloads += inputs.offer.downloads()
    loader.ensure_read(
        coordinate
        for coordinate, path, entry in downloads
        if inputs.reusable_files.get(path) != entry
    )
    entries = {path: entry for _, path, entry in downloads}
    for path in loader.staged_paths - entries.keys():
        remove_file(inputs.new_folder, path)
    return entries


def _make_root(registry: Registry, settings: RootSettings, digests: dict[str, str]) -> Root:
    """Return the unsigned root. Refuse if the Exchange was handed over to another key."""
    key, when = settings.signer.public, settings.when
    recovery, handovers = registry.recovery_key(), registry.handovers()
    if handovers and handovers[-1].new != key and not settings.is_trial:
        message = f"The Exchange was handed to {handovers[-1].new.keyid}. Build with that key."
        raise Refused(error("signer-mismatch", message))
    return Root.read(
        {
            "schemaVersion": ROOT_VERSION,
            "id": registry.config.id or f"exchange-{key.keyid[-16:]}",
            "name": registry.config.name,
            "sequence": int(when.timestamp()) if settings.sequence is None else settings.sequence,
            "issuedAt": format_time(when),
            "expiresAt": format_time(when + settings.lifetime) if settings.lifetime else None,
            "keys": {"root": key.pem, "recovery": recovery.pem if recovery else None},
            "handovers": [handover.document for handover in handovers] or None,
            **digests,
        }
    )
