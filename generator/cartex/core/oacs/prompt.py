"""A capsule as text to put in front of a model."""

from collections.abc import Iterable
from datetime import datetime

from cartex.core.artifacts.capsule.bundling import choose_capsule, named_ids, require_current
from cartex.core.base.findings import Finding, refuse_errors, warning
from cartex.core.base.messages import printable
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.explain import CapsuleContents, Statement, explain
from cartex.core.oacs.records import EVIDENCE, RULE, SKILL, TOOL, Record


def render_records(
    records: list[Record], now: datetime, capsule_id: str | None = None
) -> tuple[str, list[Finding]]:
    """The text, and warnings. A broken seal, a secret or an expired capsule is refused."""
    chosen = choose_capsule(records, capsule_id)
    capsule = require_current(chosen, now)
    named = set(named_ids(capsule))
    used = [record for record in records if (record.type, record.id) in named]
    refuse_errors(f for record in used for f in check_record(record) if f.severity == "error")
    contents = explain(capsule, used)
    findings = [
        warning("record-missing", f"This {ref.type} is not in the text: no file holds it.", ref.id)
        for ref in contents.references
        if not ref.resolved
    ]
    findings += [
        warning("left-out", f"Left out, because it is {statement.status}.", statement.id)
        for statement in (*contents.facts, *contents.hypotheses)
        if statement.status != "active"
    ]
    return render(contents), findings


def render(capsule: CapsuleContents) -> str:
    def referenced(*kinds: str) -> list[str]:
        return [
            f"{r.summary} [{r.id}]" for r in capsule.references if r.resolved and r.type in kinds
        ]

    permissions = [
        f"{name}: {'allowed' if value is True else 'not allowed'}"
        for name, value in capsule.permissions.items()
    ]
    parts = [
        f"# Context: {printable(' '.join(capsule.purpose.split()))}\n",
        _block("Scope", capsule.scope),
        _block("Facts", _statements(capsule.facts)),
        _block(
            "Hypotheses",
            _statements(capsule.hypotheses),
            "These are unproven. Never state one as a fact.",
        ),
        _block("Evidence", referenced(EVIDENCE)),
        _block("Rules", referenced(RULE)),
        _block("Skills and tools", referenced(SKILL, TOOL)),
        _block("Permissions", permissions),
        _block("Forbidden assumptions", capsule.forbidden_assumptions),
    ]
    return "\n".join(filter(None, parts))


def _statements(statements: list[Statement]) -> list[str]:
    return [
        f"(D{s.depth} {s.type}) {s.text}" + "".join(f" [{ref}]" for ref in s.evidence_refs)
        for s in statements
        if s.status == "active"
    ]


def _block(title: str, items: Iterable[str], note: str = "") -> str:
    """An item's later lines are quoted, so that a hypothesis can't open a section of facts."""
    lines = [
        "- " + "\n  > ".join(printable(line.expandtabs(4)) for line in item.splitlines())
        for item in items
    ]
    return (
        "\n".join([f"## {title}\n", *([f"{note}\n"] if note else []), *lines, ""]) if lines else ""
    )
