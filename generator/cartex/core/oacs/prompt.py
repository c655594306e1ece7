"""Turn a capsule into Markdown for a language model's prompt, as `cartex capsule render` does.

A capsule is an OACS record that lists the memories, evidence and rules that one agent hands to
another. The text keeps facts apart from hypotheses. It is returned as a string: nothing here calls
a model, or touches a file or the network.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from cartex.core.artifacts.capsule.bundling import choose_capsule, named_ids, require_current
from cartex.core.base.findings import Finding, refuse_errors, warning
from cartex.core.base.messages import printable
from cartex.core.oacs.capsule_contents import CapsuleContents, Statement, explain
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.records import EVIDENCE, RULE, SKILL, TOOL, Record


class RenderedCapsule(NamedTuple):
    """A capsule as Markdown, with a warning for each record that is missing or not active."""

    text: str
    warnings: list[Finding]


def render_records(
    records: list[Record], now: datetime, capsule_id: str | None = None
) -> RenderedCapsule:
    """Check and render the capsule among `records`. `capsule_id` picks one of several.

    Raise `Refused` if the capsule has expired, or if it or a record that it names has an error, such
    as a wrong hash or a secret.
    """
    capsule = require_current(choose_capsule(records, capsule_id), now)
    named = set(named_ids(capsule))
    named_records = [record for record in records if (record.type, record.id) in named]
    refuse_errors(
        finding
        for record in named_records
        for finding in check_record(record)
        if finding.severity == "error"
    )
    contents = explain(capsule, named_records)
    warnings = []
    for reference in contents.references:
        if not reference.resolved:
            message = f"This {reference.type} is left out of the text, because no file holds it."
            warnings.append(warning("record-missing", message, reference.id))
    for statement in (*contents.facts, *contents.hypotheses):
        if statement.status != "active":
            message = f"This memory is left out of the text, because it is {statement.status}."
            warnings.append(warning("left-out", message, statement.id))
    return RenderedCapsule(render(contents), warnings)


def render(capsule: CapsuleContents) -> str:
    """Return a capsule as Markdown, without its missing records and its inactive memories."""

    def summaries(*record_types: str) -> list[str]:
        return [
            f"{reference.summary} [{reference.id}]"
            for reference in capsule.references
            if reference.resolved and reference.type in record_types
        ]

    permissions = [
        f"{name}: {'allowed' if value is True else 'not allowed'}"
        for name, value in capsule.permissions.items()
    ]
    parts = [
        f"# Context: {printable(' '.join(capsule.purpose.split()))}\n",
        _section("Scope", capsule.scope),
        _section("Facts", _active_memories(capsule.facts)),
        _section(
            "Hypotheses",
            _active_memories(capsule.hypotheses),
            "These are unproven. Never state one as a fact.",
        ),
        _section("Evidence", summaries(EVIDENCE)),
        _section("Rules", summaries(RULE)),
        _section("Skills and tools", summaries(SKILL, TOOL)),
        _section("Permissions", permissions),
        _section("Forbidden assumptions", capsule.forbidden_assumptions),
    ]
    return "\n".join(filter(None, parts))


def _active_memories(statements: list[Statement]) -> list[str]:
    """Return each active memory's depth, type and text, followed by the ids of its evidence."""
    items = []
    for statement in statements:
        if statement.status == "active":
            citations = "".join(f" [{evidence_id}]" for evidence_id in statement.evidence_refs)
            items.append(f"(D{statement.depth} {statement.type}) {statement.text}{citations}")
    return items


def _section(title: str, items: Iterable[str], note: str = "") -> str:
    """Return a heading, the note and a bulleted list, or "" if there are no items.

    An item's lines after the first are written as a block quote. Otherwise a hypothesis could
    include the line `## Facts`, and pass off the rest of its text as fact.
    """
    bullets = [
        "- " + "\n  > ".join(printable(line.expandtabs(4)) for line in item.splitlines())
        for item in items
    ]
    if not bullets:
        return ""
    introduction = f"{note}\n\n" if note else ""
    return f"## {title}\n\n{introduction}" + "\n".join(bullets) + "\n"
