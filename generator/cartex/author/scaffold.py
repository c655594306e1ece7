"""Write the first draft of a skill, plan, workflow or agent graph, as `cartex new` does.

Each draft passes `lint` as it is. This module creates one file, and never replaces one.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cartex.author.conform import yaml_name
from cartex.core.base.findings import UsageError
from cartex.core.base.kinds import GRAPH, WORKFLOW
from cartex.core.base.names import id_from, slug
from cartex.core.parsing import jsontext
from cartex.system.files import already_there, write_new

_SKILL = """\
---
name: {yaml_name}
description: Say what this skill does, and when an agent should use it.
---

# {name}

Write the steps that the agent should follow. Put long reference material in `references/`, and
programs in `scripts/`.
"""


_PLAN = """\
plan: {yaml_name}
description: Say what this plan achieves.
deadline_ms: 90000

steps:
  - id: confirm
    action: ask_user
    authorizes: [clean-up]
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


def _metadata(name: str, noun: str) -> dict[str, object]:
    """Return the fields that ACX demands of every workflow and graph."""
    return {
        "id": name,
        "version": "1.0.0",
        "name": f"{name} {noun}",
        "description": f"Say what this {noun} achieves, and who takes part in it.",
        "license": "LicenseRef-choose-one",
        "authors": [{"name": "Put your name here"}],
        "tags": ["draft"],
    }


def _graph(name: str) -> bytes:
    return jsontext.pretty(
        {
            "schemaVersion": GRAPH.schema_version,
            **_metadata(name, "graph"),
            "actors": [
                {"id": "lead", "kind": "human", "description": "Decides what is to be done."},
                {"id": "worker", "kind": "agent", "description": "Does the work, and reports."},
            ],
            "knowledge": [
                {
                    "id": "goal",
                    "kind": "intent",
                    "description": "What is to be done, and why.",
                    "stewards": ["lead"],
                },
                {
                    "id": "progress",
                    "kind": "status",
                    "description": "What is done, and what is in the way.",
                    "stewards": ["worker"],
                },
            ],
            "routes": [
                {
                    "id": "assign",
                    "from": "lead",
                    "to": ["worker"],
                    "intent": "direct",
                    "obligation": "must",
                    "purpose": "Tell the worker what to do next.",
                    "carries": ["goal"],
                    "returns": ["progress"],
                    "expects": {"via": "report"},
                    "triggers": [{"type": "event", "events": ["goal.changed"]}],
                },
                {
                    "id": "report",
                    "from": "worker",
                    "to": ["lead"],
                    "intent": "report",
                    "obligation": "must",
                    "purpose": "Tell the lead how the work is going.",
                    "carries": ["progress"],
                    "triggers": [{"type": "event", "events": ["work.finished"]}],
                },
            ],
            "limits": {"maxPropagationHops": 4, "maxFanout": 4},
        }
    )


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
            **_metadata(name, "workflow"),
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


def _skill(name: str) -> bytes:
    return _SKILL.format(name=name, yaml_name=yaml_name(name)).encode()


def _plan(name: str) -> bytes:
    return _PLAN.format(yaml_name=yaml_name(name)).encode()


class DraftTemplate(NamedTuple):
    """How to make the first draft of one kind."""

    ending: str
    """What follows the draft's name in the path of its file."""
    content: Callable[[str], bytes]
    """A function that returns the file's content for a name."""


DRAFTS = {
    "skill": DraftTemplate("/SKILL.md", _skill),
    "plan": DraftTemplate(".plan.yaml", _plan),
    "workflow": DraftTemplate(WORKFLOW.suffix, _workflow),
    "graph": DraftTemplate(GRAPH.suffix, _graph),
}


def scaffold(kind: str, path: Path) -> Path:
    """Write a draft of this kind, named after `path`, and return the path to lint, pack or sign.

    That is the folder for a skill, and the file for the other kinds. Raise `Refused` if the file
    exists.
    """
    ending, content = DRAFTS[kind]
    stem = path.name.removesuffix(ending)
    # A skill's name may start with a digit, but an artifact's id may not.
    name = slug(stem) if kind == "skill" else id_from(stem)
    if not name:
        raise UsageError("The name needs a Latin letter or a digit. Use one such as code-review.")
    file = path.parent / f"{stem}{ending}"
    if os.path.lexists(file):
        raise already_there(file)
    write_new(file, content(name))
    return path if kind == "skill" else file
