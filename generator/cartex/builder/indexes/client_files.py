"""What clients read, besides the artifacts and the search index: catalog, indexes, keys and levels."""

from collections.abc import Iterator

from cartex.builder.indexes import skills_index
from cartex.builder.indexes.acx_index import acx_index, template_bundle
from cartex.builder.jobs import Desk, Job, key_of
from cartex.builder.output import Output
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.exchange import catalog
from cartex.core.exchange.catalog import CatalogEntry, LevelsFile, levels_path
from cartex.core.exchange.publishers import keys_path
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.parsing import jsontext
from cartex.registry.survey import Survey, VerifiedRelease


def catalog_jobs(survey: Survey) -> list[Job]:
    """One for each shard, which gives its digest."""
    return [
        Job(
            _write_shard,
            (shard,),
            key_of("shard", [survey.releases[coordinate].cache_inputs for coordinate in shard]),
            (),
            5,
        )
        for shard in catalog.shards_of(list(survey.releases))
    ]


def write_catalog_top(shards: list[str], output: Output) -> str:
    return _write_catalog_file(catalog.CatalogTop(shards=shards).to_json(), output)


def other_jobs(survey: Survey) -> Iterator[Job]:
    for function in (_write_acx_index, _write_skills_index):
        yield Job(function, cost=len(survey.releases) // 40)
    yield Job(_write_small_files)


def _write_shard(desk: Desk, members: list[Coordinate]) -> str:
    releases = [_release(desk.survey, desk.survey.releases[coordinate]) for coordinate in members]
    return _write_catalog_file(catalog.CatalogShard(releases=releases).to_json(), desk.output)


def _write_catalog_file(content: object, output: Output) -> str:
    data = jsontext.compact(content)
    output.write(catalog.catalog_path(digest := digest_of(data)), data)
    return digest


def _release(survey: Survey, release: VerifiedRelease) -> CatalogEntry:
    coordinate, report, card = release.coordinate, release.report, release.card
    return CatalogEntry.read(
        {
            **{key: getattr(coordinate, key) for key in ("kind", "publisher", "id", "version")},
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


def _write_acx_index(desk: Desk) -> None:
    desk.output.write("data/index.json", jsontext.compact(acx_index(desk.survey)))


def _write_skills_index(desk: Desk) -> None:
    if (config := desk.registry.config).skills_index:
        offers = [
            (x.coordinate, offer)
            for x in desk.survey.current_releases()
            for offer in desk.prepared(x.coordinate).offers
        ]
        content = skills_index.index(offers, config.publisher)
        desk.output.write(f"{skills_index.FOLDER}index.json", jsontext.compact(content))


def _write_small_files(desk: Desk) -> None:
    registry, output = desk.registry, desk.output
    for publisher, keys in registry.keyring.published().items():
        output.write(keys_path(publisher), jsontext.compact(keys.to_json()))
    for release in desk.survey.releases.values():
        if release.credentials:
            content = {
                "credentials": release.credentials,
                "statusLists": registry.levels.lists_for(release.credentials),
            }
            output.write(
                levels_path(str(release.report.digest)),
                jsontext.compact(LevelsFile.read(content).to_json()),
            )
    for template in desk.survey.templates:
        output.write(ARTIFACTS + template.download_path, jsontext.pretty(template_bundle(template)))
