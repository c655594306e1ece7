"""The build's jobs for the JSON files that clients of an Exchange (the published site) read.

These are the catalog of releases, ACX's index, other installers' lists, publishers' keys, levels
(signed ratings) and templates. The jobs write them into the build's staging folder.
"""

from collections.abc import Iterator

from cartex.builder.indexes.acx_index import acx_index, template_bundle
from cartex.builder.jobs import Job, JobContext, cache_key_of
from cartex.builder.output import OutputWriter
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.exchange import catalog
from cartex.core.exchange.catalog import CatalogEntry, LevelsFile, levels_path
from cartex.core.exchange.publishers import keys_path
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.parsing import jsontext
from cartex.registry.survey import Survey, VerifiedRelease


def catalog_jobs(survey: Survey) -> list[Job]:
    """Return a job for each shard (file) of the catalog. Each job returns its shard's digest."""
    jobs = []
    for shard in catalog.shards_of(list(survey.releases)):
        inputs = [survey.releases[coordinate].cache_inputs for coordinate in shard]
        jobs.append(Job(_write_shard, (shard,), cache_key_of("shard", inputs), cost=5))
    return jobs


def write_catalog_top(shards: list[str], output: OutputWriter) -> str:
    """Write the file that lists the digests of the catalog's shards, and return its digest."""
    return _write_catalog_file(catalog.CatalogTop(shards=shards).to_json(), output)


def other_jobs(survey: Survey) -> Iterator[Job]:
    """Yield the jobs for everything but the catalog. They run in every build."""
    for function in (_write_acx_index, _write_lists_for_other_installers):
        yield Job(function, cost=len(survey.releases) // 40)
    yield Job(_write_keys_levels_and_templates)


def _write_shard(context: JobContext, members: list[Coordinate]) -> str:
    releases = [
        _catalog_entry(context.survey, context.survey.releases[coordinate])
        for coordinate in members
    ]
    return _write_catalog_file(catalog.CatalogShard(releases=releases).to_json(), context.output)


def _write_catalog_file(content: object, output: OutputWriter) -> str:
    """Write a file that is named by its digest, and return the digest."""
    data = jsontext.compact(content)
    digest = digest_of(data)
    output.write(catalog.catalog_path(digest), data)
    return digest


def _catalog_entry(survey: Survey, release: VerifiedRelease) -> CatalogEntry:
    coordinate, report, card = release.coordinate, release.report, release.card
    return CatalogEntry.read(
        {
            "kind": coordinate.kind,
            "publisher": coordinate.publisher,
            "id": coordinate.id,
            "version": coordinate.version,
            "digest": report.digest,
            "size": release.file.size,
            "keyid": report.keyid,
            "signedAt": report.signed_at,
            "trust": str(report.trust),
            "name": card.name,
            "description": card.description,
            "tags": list(card.tags),
            "latest": survey.is_latest(coordinate),
            "lifecycle": release.lifecycle,
            "profile": release.profile,
            "properties": {
                name: str(outcome.verdict) for name, outcome in release.properties.items()
            },
        }
    )


def _write_acx_index(context: JobContext) -> None:
    context.output.write("data/index.json", jsontext.compact(acx_index(context.survey)))


def _write_lists_for_other_installers(context: JobContext) -> None:
    context.output.write_all(context.offer.list_files())


def _write_keys_levels_and_templates(context: JobContext) -> None:
    registry, output = context.registry, context.output
    for publisher, keys in registry.keyring.published().items():
        output.write(keys_path(publisher), jsontext.compact(keys.to_json()))
    for release in context.survey.releases.values():
        if release.credentials:
            content = {
                "credentials": release.credentials,
                "statusLists": registry.levels.lists_for(release.credentials),
            }
            output.write(
                levels_path(str(release.report.digest)),
                jsontext.compact(LevelsFile.read(content).to_json()),
            )
    for template in context.survey.templates:
        output.write(ARTIFACTS + template.download_path, jsontext.pretty(template_bundle(template)))
