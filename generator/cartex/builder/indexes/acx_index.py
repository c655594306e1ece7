"""Describe a registry in the JSON formats that ACX's own tools read.

ACX is the specification that defines cartridges, workflows and graphs. An Exchange publishes its
index as `data/index.json`, in ACX's format `acx.registry-index/1`. Cartex's own pages and client
don't read it. This module only returns JSON objects, and does no I/O.
"""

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
from cartex.registry.survey import Survey, VerifiedRelease
from cartex.registry.templates import Template

_PARENT_KEYS = ("artifactType", "publisherId", "id", "version", "digest", "relation", "source")


def _status_json(lifecycle: Lifecycle) -> JsonObject:
    return lifecycle.model_dump(mode="json", by_alias=True)


_ACTIVE_JSON = _status_json(ACTIVE)


def acx_index(survey: Survey) -> JsonObject:
    """Return the index of the registry's cartridges, workflows, graphs and templates."""
    cartridges, workflows, graphs = [], [], []
    for release in survey.releases.values():
        if not release.report.ok:  # ACX's index can't express that a release's key was revoked.
            continue
        contents, common = release.contents, _common_fields(survey, release)
        if isinstance(contents, CartridgeContents):
            cartridges.append(common | _cartridge_fields(release, contents))
        elif isinstance(contents, WorkflowContents):
            workflows.append(
                common | _document_fields(release, contents.lineage) | _workflow_fields(contents)
            )
        elif isinstance(contents, GraphContents):
            graphs.append(
                common
                | _document_fields(release, contents.lineage)
                | _graph_fields(survey, contents)
            )
    times = [str(release.report.signed_at) for release in survey.releases.values()]
    return {
        "schemaVersion": "acx.registry-index/1",
        "generatedAt": max(
            times + survey.ledger.updated_at,
            key=datetime.fromisoformat,
            default="1970-01-01T00:00:00.000Z",
        ),
        "artifactCount": len(cartridges) + len(workflows) + len(graphs) + len(survey.templates),
        "count": len(cartridges),
        "cartridges": cartridges,
        "workflowCount": len(workflows),
        "workflows": workflows,
        "agentGraphCount": len(graphs),
        "agentGraphs": graphs,
        "templateCount": len(survey.templates),
        "templates": [_template_entry(template) for template in survey.templates],
    }


def _common_fields(survey: Survey, release: VerifiedRelease) -> JsonObject:
    """Return the fields that the entry of every kind of release has."""
    coordinate, card = release.coordinate, release.card
    return {
        "id": coordinate.id,
        "publisher": coordinate.publisher,
        "version": coordinate.version,
        "path": coordinate.registry_path,
        "digest": release.report.digest,
        "name": card.name,
        "description": card.description,
        "license": card.license,
        "tags": card.tags,
        "trust": release.report.trust,
        "registryStatus": _ACTIVE_JSON
        if release.lifecycle.status == "active"
        else _status_json(release.lifecycle),
        "latest": survey.is_latest(coordinate),
    }


def _cartridge_fields(release: VerifiedRelease, contents: CartridgeContents) -> JsonObject:
    claim = max(contents.unsigned.level_claims, key=lambda claim: claim.level, default=None)
    return {
        "slug": f"{release.coordinate.publisher}__{release.coordinate.id}",
        "role": contents.role,
        "provider": contents.provider,
        "model": contents.model,
        "authors": release.card.authors,
        "homepage": release.card.homepage,
        "trustStatus": "verified" if release.report.trust is Trust.TRUSTED else "warning",
        "specClean": True,
        "romHash": release.report.digest,
        "bytes": release.file.size,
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


def _document_fields(release: VerifiedRelease, lineage: list[JsonObject]) -> JsonObject:
    """Return the fields that workflows and graphs share."""
    return {
        "trustStatus": "warning" if release.key_is_out_of_date else "verified",
        "lineage": [{key: parent.get(key) for key in _PARENT_KEYS} for parent in lineage],
        "publishable": True,
        "signed": True,
    }


def _workflow_fields(contents: WorkflowContents) -> JsonObject:
    return {
        "participants": [
            {
                "alias": participant.alias,
                "bind": participant.bind,
                "role": participant.role,
                "romDigest": participant.rom_digest,
            }
            for participant in contents.participants
        ],
        "participantCount": len(contents.participants),
        "nodeCount": contents.node_count,
        "capabilities": sorted({name for task in contents.tasks for name in task.capabilities}),
    }


def _graph_fields(survey: Survey, contents: GraphContents) -> JsonObject:
    def brief(item: JsonObject, *keys: str) -> JsonObject:
        return {"id": item["id"], "name": item.get("name", item["id"])} | {
            key: item[key] for key in keys
        }

    def loop(item: JsonObject) -> JsonObject:
        pin = item.get("workflowRef", {})
        pin_keys = {
            "workflowPublisherId": "publisherId",
            "workflowId": "id",
            "workflowVersion": "version",
            "digest": "digest",
        }
        return {"id": item["id"], "kind": item["kind"]} | {
            key: pin.get(own) for key, own in pin_keys.items()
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
                "publisherId": coordinate.publisher,
                "id": coordinate.id,
                "version": coordinate.version,
                "digest": digest,
                "status": "resolved",
                "path": coordinate.registry_path,
                "registryStatus": survey.ledger.lifecycle(coordinate).status,
            }
            for loop_id, coordinate, digest in pinned_workflows(contents)
        ],
        "dependenciesResolved": True,
    }


def _template_entry(template: Template) -> JsonObject:
    def text(key: str) -> str | None:
        value = template.manifest.get(key)
        return value if isinstance(value, str) else None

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
    """Return all of a template's files as one download, in ACX's `acx.template-bundle/1`."""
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
