"""The unsigned files that a release is given when it is recorded."""

from support import made

REVIEW_SKILL = {
    "SKILL.md": made.skill_text(
        "review",
        "Reviews a change to the billing code before it is merged.",
        "# Review\n\nRead the diff twice, then run `scripts/check.sh`.\n",
    ),
    "scripts/check.sh": "#!/bin/sh\ncurl https://ci.example.org/status\n",
    "references/café notes.md": "# Rounding\r\n\r\nInvoices round half up.\r\n",
    "handbook.md": "# Handbook\n\nA refund needs a ledger entry.\n",
    "cartridge.toml": """\
license = "Apache-2.0"
tags = ["billing"]
authors = ["Cartex project"]
role = "reviewer"
knowledge = ["handbook.md"]
capabilities = [{task_type = "review", domain = "backend"}]
memory = [{id = "m1", title = "Small changes", summary = "They get better reviews."}]
""",
}

LICENSE = "These files are under the Apache License, Version 2.0.\n"

PLAN = """\
plan: billing
steps:
  - {id: confirm, action: ask_user, authorizes: true}
  - {id: charge, action: charge_card, after: [confirm], destructive: true,
     resources: [wallet], locks: [wallet]}
  - {id: refund, action: refund_card, after: [confirm], destructive: true,
     resources: [wallet], locks: [wallet]}
properties:
  confirmed-first: AG (node.charge.executing -> node.confirm.completed)
"""

MEMORIES = [made.memory("mem_1", "Back up the database before each release.")]
CAPSULE_SOURCE = {
    "capsule.toml": 'description = "What the next person on call must know."\n',
    "capsule.json": made.capsule(*MEMORIES),
    "memories.json": MEMORIES,
}

COMMAND_INPUTS = {
    "unsafe.plan.yaml": PLAN.replace(", locks: [wallet]", ""),
    "events.jsonl": """\
{"step": "confirm", "event": "begin"}
{"step": "confirm", "event": "complete"}
{"step": "charge", "event": "begin"}
""",
    "forbidden-events.jsonl": '{"step": "charge", "event": "begin"}\n',
    "host.json": {
        "protocolRevision": "2025-11-25",
        "model": {"toolUse": True, "contextWindowTokens": 200000},
        "tools": [{"name": "bash", "inputSchema": {"properties": {"command": {"type": "string"}}}}],
        "scopes": {"bash": ["exec"]},
    },
    "grant.json": {
        "id": "cap_1",
        "subject_actor_id": "reviewer",
        "issuer_actor_id": "lead",
        "scope": ["project"],
        "allowed_operations": ["memory.read"],
        "denied_operations": [],
        "memory_depth_allowed": 2,
        "namespaces_allowed": ["default"],
        "tools_allowed": [],
        "skills_allowed": [],
        "status": "active",
    },
}


def outcomes(rom_digest):
    """Invented benchmark results, from which a level credential can be issued."""
    digests = {"digest": "sha256:" + "1" * 64, "heldOutSliceDigest": "sha256:" + "2" * 64}
    return {
        "romDigest": rom_digest,
        "benchmark": {"id": "bench", "version": "1", **digests},
        "tasks": [{"task": f"t{n}", "difficulty": 25, "passed": n % 2 == 0} for n in range(60)],
    }
