"""Build an Exchange. The same registry, key and time give the same bytes."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from cartex.core import jsontext
from cartex.core.exchange.catalog import LevelsFile, Release, build_catalog, levels_path
from cartex.core.exchange.merkle import build_tree
from cartex.core.exchange.publishers import keys_path
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, ROOT_VERSION, Root, RootDocument
from cartex.core.findings import Finding, Refused, UsageError, error
from cartex.core.keys import Signer
from cartex.core.timestamps import format_time
from cartex.exchange.acx_index import acx_index, template_bundle
from cartex.exchange.output import Output
from cartex.exchange.pages import write_site
from cartex.exchange.search_index import write_search_index
from cartex.exchange.skills_index import write_skills_index
from cartex.registry.layout import Registry
from cartex.registry.survey import Listing, Survey, survey
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import replacing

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


def check_output(registry: Registry, out: Path) -> None:
    if registry.root.resolve().is_relative_to(out.resolve()):
        raise UsageError(f"The output folder {out} holds the registry. Choose another with --out.")
    ExchangeFolder(out).require_replaceable(registry.context)


def build(registry: Registry, out: Path, issue: Issue, earlier_faults: list[Finding]) -> Built:
    """`out` changes only if all goes well. `earlier_faults` are reported with the registry's own."""
    found = survey(registry, earlier_faults)
    out = out.resolve()
    with replacing(out) as folder:
        check_output(registry, out)
        output = Output(folder)
        _copy_artifacts(registry, found, output)
        output.write("data/index.json", jsontext.compact(acx_index(found)))
        catalog, shards = build_catalog(
            _release(found, listing) for listing in found.listings.values()
        )
        output.write_all(shards)
        for publisher, keys in registry.keyring.published().items():
            output.write(keys_path(publisher), jsontext.compact(keys.to_json()))
        if registry.config.skills_index:
            write_skills_index(found, registry, output)
        search = write_search_index(found, output)
        if registry.config.site:
            write_site(found, registry, output, format_time(issue.when))

        manifest, nodes = build_tree(output.entries)
        for path, node in nodes.items():
            output.write_unlisted(path, node)
        root = _root(registry, issue, {"manifest": manifest, "catalog": catalog, "search": search})
        document = RootDocument(root.to_json())
        operator = issue.operator or registry.config.publisher or UNNAMED_OPERATOR
        output.write_unlisted(
            ROOT_FILE, jsontext.pretty(document.signed(issue.signer, operator, issue.when))
        )
    return Built(root, document.digest, len(found.listings), len(output.entries))


def _copy_artifacts(registry: Registry, found: Survey, output: Output) -> None:
    for at, listing in found.listings.items():
        path = ARTIFACTS + at.registry_path
        output.write(path, registry.path_of(at).read_bytes())
        if output.entries[path] != listing.file:
            raise Refused(
                error("file-changed", "It changed during the build. Build again.", at.registry_path)
            )
        if listing.credentials:
            content = {
                "credentials": listing.credentials,
                "statusLists": registry.levels.lists_for(listing.credentials),
            }
            output.write(
                levels_path(str(listing.report.digest)),
                jsontext.compact(LevelsFile.read(content).to_json()),
            )
    for template in found.templates:
        output.write(ARTIFACTS + template.download_path, jsontext.pretty(template_bundle(template)))


def _release(found: Survey, listing: Listing) -> Release:
    at, report, card = listing.at, listing.report, listing.card
    return Release.read(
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
            "lifecycle": found.ledger.lifecycle(at),
            "profile": listing.profile,
            "properties": {
                name: str(outcome.verdict) for name, outcome in listing.properties.items()
            },
        }
    )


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
