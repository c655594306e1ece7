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
from cartex.registry.survey import Listing, Survey


def catalog_jobs(found: Survey) -> list[Job]:
    """One for each shard, which gives its digest."""
    return [
        Job(
            _write_shard,
            (shard,),
            key_of("shard", [found.listings[at].mark for at in shard]),
            (),
            5,
        )
        for shard in catalog.shards_of(list(found.listings))
    ]


def write_catalog_top(shards: list[str], output: Output) -> str:
    return _write_catalog_file(catalog.CatalogTop(shards=shards).to_json(), output)


def other_jobs(found: Survey) -> Iterator[Job]:
    for function in (_write_acx_index, _write_skills_index):
        yield Job(function, cost=len(found.listings) // 40)
    yield Job(_write_small_files)


def _write_shard(desk: Desk, members: list[Coordinate]) -> str:
    releases = [_release(desk.found, desk.found.listings[at]) for at in members]
    return _write_catalog_file(catalog.CatalogShard(releases=releases).to_json(), desk.output)


def _write_catalog_file(content: object, output: Output) -> str:
    data = jsontext.compact(content)
    output.write(catalog.catalog_path(digest := digest_of(data)), data)
    return digest


def _release(found: Survey, listing: Listing) -> CatalogEntry:
    at, report, card = listing.at, listing.report, listing.card
    return CatalogEntry.read(
        {
            **{key: getattr(at, key) for key in ("kind", "publisher", "id", "version")},
            "digest": report.digest,
            "size": listing.file.size,
            "keyid": report.keyid,
            "signedAt": report.signed_at,
            "trust": str(report.trust),
            "name": card.name,
            "description": card.description,
            "tags": list(card.tags),
            "latest": found.is_latest(at),
            "lifecycle": listing.lifecycle,
            "profile": listing.profile,
            "properties": {
                name: str(outcome.verdict) for name, outcome in listing.properties.items()
            },
        }
    )


def _write_acx_index(desk: Desk) -> None:
    desk.output.write("data/index.json", jsontext.compact(acx_index(desk.found)))


def _write_skills_index(desk: Desk) -> None:
    if (config := desk.registry.config).skills_index:
        offers = [
            (x.at, offer) for x in desk.found.on_offer() for offer in desk.prepared(x.at).offers
        ]
        content = skills_index.index(offers, config.publisher)
        desk.output.write(f"{skills_index.FOLDER}index.json", jsontext.compact(content))


def _write_small_files(desk: Desk) -> None:
    registry, output = desk.registry, desk.output
    for publisher, keys in registry.keyring.published().items():
        output.write(keys_path(publisher), jsontext.compact(keys.to_json()))
    for listing in desk.found.listings.values():
        if listing.credentials:
            content = {
                "credentials": listing.credentials,
                "statusLists": registry.levels.lists_for(listing.credentials),
            }
            output.write(
                levels_path(str(listing.report.digest)),
                jsontext.compact(LevelsFile.read(content).to_json()),
            )
    for template in desk.found.templates:
        output.write(ARTIFACTS + template.download_path, jsontext.pretty(template_bundle(template)))
