"""Artifacts and registries made for the tests."""

import json
import shutil
from datetime import UTC, datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from cartex.author.keys import PrivateKey
from cartex.author.pack import PackOptions, pack
from cartex.author.sign import sign
from cartex.core.oacs.hashes import oacs_hash, seal_capsule
from cartex.core.reports import Identity
from support.outside import ROOT, run

KEY = PrivateKey(Ed25519PrivateKey.from_private_bytes(bytes(range(32))))
OTHER_KEY = PrivateKey(Ed25519PrivateKey.from_private_bytes(bytes(range(1, 33))))
THIRD_KEY = PrivateKey(Ed25519PrivateKey.from_private_bytes(bytes(range(2, 34))))
PUBLISHER = "org.example"
WHEN = datetime(2026, 6, 1, tzinfo=UTC)


def write(folder, files):
    """Write a tree. A value is text, bytes, or anything else as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def snapshot(folder):
    """Every file's bytes and executable bit."""
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in folder.rglob("*")
        if path.is_file()
    }


def skill_text(name, description="Reviews a change.", body="# Steps\n\nRead it twice.\n"):
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}"


def skill(folder, name="review", files=None, **text):
    return write(folder / name, {"SKILL.md": skill_text(name, **text), **(files or {})})


def packed(folder, key=KEY, when=WHEN, publisher=PUBLISHER, version=None):
    return pack(folder, PackOptions(Identity(publisher, None, version)), key, when).data


def cartridge(folder):
    """One with every kind of row."""
    settings = """
        role = "reviewer"
        knowledge = ["notes.md"]
        capabilities = [{task_type = "review", domain = "backend"}]
        memory = [{id = "m1", title = "Small changes", summary = "They get better reviews."}]
    """
    files = {"cartridge.toml": settings, "notes.md": "Notes. " * 50, "scripts/run.sh": "echo hi\n"}
    return packed(skill(folder, files=files))


def signed(document, key=KEY, when=WHEN, publisher=PUBLISHER):
    return sign(json.dumps(document).encode(), Identity(publisher), key, when).data


def card(name):
    return {
        "id": name,
        "version": "1.0.0",
        "name": f"The {name} example",
        "description": "An example that exists for the tests.",
        "license": "Apache-2.0",
        "authors": [{"name": "Cartex project"}],
        "tags": ["example"],
    }


def task(name, **more):
    completion = {"type": "artifact", "produces": name}
    return {"id": name, "type": "task", "agent": "worker", "completion": completion, **more}


def workflow(name="loop"):
    done = {"var": "review.outcome", "op": "eq", "value": "done"}
    return {
        "schemaVersion": "acx.cal/1",
        **card(name),
        "participants": [{"alias": "worker", "bind": "slot", "slot": {"role": "reviewer"}}],
        "variables": [{"name": "review", "type": "object"}],
        "limits": {"maxSteps": 24},
        "start": "write",
        "nodes": [
            task("write"),
            {"id": "gate", "type": "gateway", "gateway": "exclusive"},
            {"id": "end", "type": "event", "event": "end"},
        ],
        "edges": [
            {"from": "write", "to": "gate"},
            {"from": "gate", "to": "end", "when": done},
            {"from": "gate", "to": "write", "when": {"not": done}},
        ],
    }


def graph(workflow_digest="sha256:" + "0" * 64):
    def route(name, source, target, carries, **more):
        fixed = {
            "obligation": "must",
            "purpose": "To keep them informed.",
            "triggers": [{"type": "manual"}],
        }
        return {
            "id": name,
            "from": source,
            "to": [target],
            "intent": "report",
            "carries": carries,
            **fixed,
            **more,
        }

    pin = {"publisherId": PUBLISHER, "id": "loop", "version": "1.0.0", "digest": workflow_digest}
    stewards = {"brief": "lead", "status": "team", "risks": "team"}
    return {
        "schemaVersion": "acx.agent-graph/1",
        **card("team"),
        "limits": {"maxPropagationHops": 4, "maxFanout": 1},
        "actors": [{"id": a, "kind": "agent", "description": a} for a in ("lead", "team")],
        "knowledge": [
            {"id": k, "kind": "status", "description": k, "stewards": [a]}
            for k, a in stewards.items()
        ],
        "routes": [
            route(
                "down",
                "lead",
                "team",
                ["brief"],
                intent="direct",
                returns=["status"],
                expects={"via": "up"},
            ),
            route("up", "team", "lead", ["status", "risks"]),
        ],
        "loops": [
            {
                "id": "work",
                "kind": "acx-workflow",
                "description": "Work",
                "workflowRef": pin,
                "exports": ["status"],
            },
            {"id": "watch", "kind": "informal", "description": "Watch", "exports": ["risks"]},
        ],
        "convergence": [
            {
                "id": "steer",
                "description": "Steer",
                "inputs": [
                    {"loop": "work", "knowledge": ["status"]},
                    {"loop": "watch", "knowledge": ["risks"]},
                ],
                "steward": "lead",
                "policy": {"mode": "vote", "description": "Vote"},
                "outputs": ["brief"],
                "trigger": "Weekly",
                "limits": {"maxWaitMs": 1, "maxRounds": 1},
            }
        ],
    }


def memory(name, text, depth=2, scope=("project",), **more):
    content = {
        "text": text,
        "kind": "fact",
        "tags": [],
        "confidence": 1.0,
        "evidence": [],
        "attribution": None,
    }
    return {
        "id": name,
        "memory_type": "fact",
        "depth": depth,
        "lifecycle_status": "active",
        "status": "active",
        "namespace": "default",
        "scope": list(scope),
        "content": content,
        "evidence_refs": ["ev_1"] if depth > 2 else [],
        "content_hash": oacs_hash(content),
        **more,
    }


def capsule(*memories, **more):
    fields = {
        "id": "ctx_1",
        "version": "0.1",
        "capsule_type": "context_capsule",
        "purpose": "Hand over",
    }
    fields |= {"scope": ["project"], "token_budget": 400, "permissions": {"memory.query": True}}
    return seal_capsule(fields | {"included_memories": [m["id"] for m in memories], **more})


def build_exchange(folder, registry):
    (folder / "key.pem").write_bytes(KEY.pem)
    run(
        "cartex",
        "build",
        "--registry",
        registry,
        "--out",
        folder / "exchange",
        "--key",
        folder / "key.pem",
    )
    return folder / "exchange"


def starter_exchange(folder):
    return build_exchange(folder, shutil.copytree(ROOT / "registry", folder / "registry"))


def copy_writable(source, target):
    write(target, {path: data for path, (data, _) in snapshot(source).items()})
    return target


PROOF = {
    "method": "dns-txt",
    "txtRecord": "_acx-challenge.example.org",
    "verifiedAt": "2026-01-01T00:00:00Z",
}


def trust_registry(key=KEY, **changes):
    entry = {
        "keyid": key.public.keyid,
        "publisherId": PUBLISHER,
        "algorithm": "ed25519",
        "publicKeyPem": key.public.pem,
        "status": "active",
        "notBefore": "2026-01-01T00:00:00Z",
        "notAfter": "2027-01-01T00:00:00Z",
        "namespaceProof": PROOF,
    }
    return json.dumps({"schemaVersion": "acx.trust-registry/1", "keys": [entry | changes]}).encode()
