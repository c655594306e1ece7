"""First drafts that pass `lint` as they are."""

import os
from collections.abc import Callable
from pathlib import Path

from cartex.author.conform import yaml_name
from cartex.core.base.findings import UsageError
from cartex.core.base.kinds import WORKFLOW
from cartex.core.base.names import id_from, slug
from cartex.core.parsing import jsontext
from cartex.system.files import already_there, write_new

_SKILL = """\
---
name: {scalar}
description: Say what this skill does, and when an agent should use it.
---

# {name}

Write the steps that the agent should follow. Put long reference material in `references/`, and
programs in `scripts/`.
"""


_PLAN = """\
plan: {scalar}
description: Say what this plan achieves.
deadline_ms: 90000

steps:
  - id: confirm
    action: ask_user
    authorizes: true
    timeout_ms: 60000
  - id: clean-up
    action: delete_old_files
    after: [confirm]
    resources: [files]
    idempotent: true
    retries: 2
    timeout_ms: 5000

properties:
  confirmed-first: AG (node.clean-up.executing -> node.confirm.completed)
"""


def _workflow(name: str) -> bytes:
    def task(task_id: str, agent: str, action: str) -> dict[str, object]:
        completion = {"type": "artifact", "produces": task_id}
        return {
            "id": task_id,
            "type": "task",
            "agent": agent,
            "action": action,
            "completion": completion,
        }

    approved = {"var": "review.outcome", "op": "eq", "value": "approved"}
    return jsontext.pretty(
        {
            "schemaVersion": WORKFLOW.schema_version,
            "id": name,
            "version": "1.0.0",
            "name": f"{name} workflow",
            "description": "Say what this workflow achieves, and who takes part in it.",
            "license": "LicenseRef-choose-one",
            "authors": [{"name": "Put your name here"}],
            "tags": ["draft"],
            "participants": [
                {"alias": role, "bind": "slot", "slot": {"role": role}}
                for role in ("author", "reviewer")
            ],
            "variables": [{"name": "review", "type": "object"}],
            "limits": {"maxSteps": 12},
            "start": "write",
            "nodes": [
                task("write", "author", "Make the change"),
                task("review", "reviewer", "Review the change"),
                {"id": "decide", "type": "gateway", "gateway": "exclusive"},
                {"id": "done", "type": "event", "event": "end"},
            ],
            "edges": [
                {"from": "write", "to": "review"},
                {"from": "review", "to": "decide"},
                {"from": "decide", "to": "done", "when": approved},
                {"from": "decide", "to": "write", "when": {"not": approved}},
            ],
        }
    )


DRAFTS: dict[str, tuple[str, Callable[[str], bytes]]] = {
    "skill": ("/SKILL.md", lambda name: _SKILL.format(name=name, scalar=yaml_name(name)).encode()),
    "plan": (".plan.yaml", lambda name: _PLAN.format(scalar=yaml_name(name)).encode()),
    "workflow": (WORKFLOW.suffix, _workflow),
}
"""What follows the name in the file's path, and the file's content."""


def scaffold(what: str, place: Path) -> Path:
    """Write a draft named after `place`, and give back the path to lint, pack or sign."""
    ending, content = DRAFTS[what]
    stem = place.name.removesuffix(ending)
    name = slug(stem) if what == "skill" else id_from(stem)  # A skill's may start with a digit.
    if not name:
        raise UsageError(
            "Give it a name with a Latin letter or a digit in it, such as code-review."
        )
    file = place.parent / f"{stem}{ending}"
    if os.path.lexists(file):
        raise already_there(file)
    write_new(file, content(name))
    return place if what == "skill" else file
