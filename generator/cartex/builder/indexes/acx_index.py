"""`data/index.json`, in ACX's `acx.registry-index/1`, for ACX's clients. Our pages don't load it."""

from datetime import datetime

from cartex.core.artifacts.cartridge.contents import CartridgeContents
from cartex.core.artifacts.graph.artifact import GraphContents
from cartex.core.artifacts.lifecycle import ACTIVE, Lifecycle
from cartex.core.artifacts.workflow.artifact import WorkflowContents
from cartex.core.base.digests import digest_of
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.trust.labels import Trust
from cartex.registry.admission import pinned_workflows
from cartex.registry.layout import TEMPLATES
from cartex.registry.survey import Listing, Survey
from cartex.registry.templates import Template

_PARENT_KEYS = ("artifactType", "publisherId", "id", "version", "digest", "relation", "source")


def _status(lifecycle: Lifecycle) -> JsonObject:
    return lifecycle.model_dump(mode="json", by_alias=True)


_ACTIVE = _status(ACTIVE)


def acx_index(found: Survey) -> JsonObject:
    cartridges, workflows, graphs = [], [], []
    for listing in found.listings.values():
        if not listing.report.ok:  # ACX's index has no word for a release whose key was revoked.
            continue
        contents, common = listing.contents, _common(found, listing)
        if isinstance(contents, CartridgeContents):
            cartridges.append(common | _cartridge(listing, contents))
        elif isinstance(contents, WorkflowContents):
            workflows.append(common | _document(listing, contents.lineage) | _workflow(contents))
        elif isinstance(contents, GraphContents):
            graphs.append(common | _document(listing, contents.lineage) | _graph(found, contents))
    times = [str(listing.report.signed_at) for listing in found.listings.values()]
    return {
        "schemaVersion": "acx.registry-index/1",
        "generatedAt": max(
            times + found.ledger.updated_at,
            key=datetime.fromisoformat,
            default="1970-01-01T00:00:00.000Z",
        ),
        "artifactCount": len(cartridges) + len(workflows) + len(graphs) + len(found.templates),
        "count": len(cartridges),
        "cartridges": cartridges,
        "workflowCount": len(workflows),
        "workflows": workflows,
        "agentGraphCount": len(graphs),
        "agentGraphs": graphs,
        "templateCount": len(found.templates),
        "templates": [_template(template) for template in found.templates],
    }


def _common(found: Survey, listing: Listing) -> JsonObject:
    at, card = listing.at, listing.card
    return {
        "id": at.id,
        "publisher": at.publisher,
        "version": at.version,
        "path": at.registry_path,
        "digest": listing.report.digest,
        "name": card.name,
        "description": card.description,
        "license": card.license,
        "tags": card.tags,
        "trust": listing.report.trust,
        "registryStatus": _ACTIVE
        if listing.lifecycle.status == "active"
        else _status(listing.lifecycle),
        "latest": found.is_latest(at),
    }


def _cartridge(listing: Listing, contents: CartridgeContents) -> JsonObject:
    claim = max(contents.unsigned.level_claims, key=lambda claim: claim.level, default=None)
    return {
        "slug": f"{listing.at.publisher}__{listing.at.id}",
        "role": contents.role,
        "provider": contents.provider,
        "model": contents.model,
        "authors": listing.card.authors,
        "homepage": listing.card.homepage,
        "trustStatus": "verified" if listing.report.trust is Trust.TRUSTED else "warning",
        "specClean": True,
        "romHash": listing.report.digest,
        "bytes": listing.file.size,
        "capabilities": [
            {
                "taskType": capability.task_type,
                "stack": capability.stack,
                "domain": capability.domain,
                "claimedVerified": capability.claims_verified,
                "verified": False,
                "verificationState": "unresolved",
            }
            for capability in contents.capabilities
        ],
        "level": None,
        "levelClaim": {
            "acxLevel": claim.level if claim else None,
            "careerTier": claim.tier if claim else None,
            "verificationState": "unresolved",
        },
    }


def _document(listing: Listing, lineage: list[JsonObject]) -> JsonObject:
    has_doubtful_key = any(finding.code.startswith("key-") for finding in listing.report.findings)
    return {
        "trustStatus": "warning" if has_doubtful_key else "verified",
        "lineage": [{key: parent.get(key) for key in _PARENT_KEYS} for parent in lineage],
        "publishable": True,
        "signed": True,
    }


def _workflow(contents: WorkflowContents) -> JsonObject:
    return {
        "participants": [
            {
                "alias": seat.alias,
                "bind": seat.bind,
                "role": seat.role,
                "romDigest": seat.rom_digest,
            }
            for seat in contents.participants
        ],
        "participantCount": len(contents.participants),
        "nodeCount": contents.node_count,
        "capabilities": sorted({name for task in contents.tasks for name in task.capabilities}),
    }


def _graph(found: Survey, contents: GraphContents) -> JsonObject:
    def brief(item: JsonObject, *keys: str) -> JsonObject:
        return {"id": item["id"], "name": item.get("name", item["id"])} | {
            key: item[key] for key in keys
        }

    def loop(item: JsonObject) -> JsonObject:
        pin = item.get("workflowRef", {})
        named = {
            "workflowPublisherId": "publisherId",
            "workflowId": "id",
            "workflowVersion": "version",
            "digest": "digest",
        }
        return {"id": item["id"], "kind": item["kind"]} | {
            key: pin.get(own) for key, own in named.items()
        }

    return {
        "actorCount": len(contents.actors),
        "knowledgeCount": len(contents.knowledge),
        "routeCount": len(contents.routes),
        "loopCount": len(contents.loops),
        "convergenceCount": len(contents.convergence),
        "intents": sorted({route["intent"] for route in contents.routes}),
        "actors": [brief(actor, "kind") for actor in contents.actors],
        "knowledge": [brief(module, "kind", "stewards") for module in contents.knowledge],
        "loops": [loop(item) for item in contents.loops],
        "dependencies": [
            {
                "loopId": loop_id,
                "artifactType": "workflow",
                "publisherId": at.publisher,
                "id": at.id,
                "version": at.version,
                "digest": digest,
                "status": "resolved",
                "path": at.registry_path,
                "registryStatus": found.ledger.lifecycle(at).status,
            }
            for loop_id, at, digest in pinned_workflows(contents)
        ],
        "dependenciesResolved": True,
    }


def _template(template: Template) -> JsonObject:
    def text(key: str) -> str | None:
        return value if isinstance(value := template.manifest.get(key), str) else None

    return {
        "id": template.id,
        "version": text("packageVersion"),
        "name": template.name,
        "description": "An unsigned agent package to copy and edit.",
        "license": text("license"),
        "tags": [],
        "publisher": "",
        "path": f"{TEMPLATES}/{template.id}/manifest.json",
        "fileCount": len(template.files),
        "files": list(template.files),
        "signed": False,
        "trust": "unsigned",
        "trustStatus": "warning",
    }


def template_bundle(template: Template) -> JsonObject:
    """A template as one download, in ACX's `acx.template-bundle/1`."""
    files = [
        {
            "path": path,
            "mediaType": "application/json" if path.endswith(".json") else "text/markdown",
            "bytes": len(text.encode()),
            "digest": digest_of(text.encode()),
            "content": text,
        }
        for path, text in template.files.items()
    ]
    return {
        "schemaVersion": "acx.template-bundle/1",
        "id": template.id,
        "name": template.name,
        "files": files,
    }
