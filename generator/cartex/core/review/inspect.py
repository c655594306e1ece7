"""Verify an artifact and describe what it holds, as `cartex inspect` does.

This module is given the artifact's bytes. It does no I/O, and runs nothing that it finds.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.description import Card, Contents, Fact, Section, fact_sections, table
from cartex.core.artifacts.properties import Outcome
from cartex.core.base.findings import Refused
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Report
from cartex.core.trust.context import Context
from cartex.core.verify import examine

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.origin import Origin
    from cartex.core.level.check import Level


@dataclass(frozen=True, kw_only=True)
class Inspection(Report):
    """A verification report, together with what the artifact holds.

    If the artifact is malformed or was tampered with, the fields for its content are empty.
    """

    card: Card = field(default_factory=Card)
    facts: tuple[Fact, ...] = ()
    properties: dict[str, Outcome] = field(default_factory=dict)
    contents: Contents | None = None
    levels: tuple["Level", ...] = ()
    """The result of checking each level credential (a signed rating) that a cartridge holds."""
    upstream: "Origin | None" = None
    """Where the signer says that a republished cartridge came from."""
    author_signature: JsonObject | None = None
    """The signature of the upstream's folder that the signer says it checked."""

    def sections(self) -> list[Section]:
        """Return the facts, property verdicts, contents and levels as tables to display."""
        from cartex.core.level.check import level_sections

        contents = self.contents.sections() if self.contents else []
        verdicts = (
            (name, outcome.verdict, outcome.message) for name, outcome in self.properties.items()
        )
        properties = table("Properties", ("Property", "Verdict", "Why"), verdicts)
        facts = fact_sections("What's inside", self.facts)
        return self._origin_sections() + facts + properties + contents + level_sections(self.levels)

    def _origin_sections(self) -> list[Section]:
        if self.upstream is None:
            return []
        origin, signature = self.upstream, self.author_signature or {}
        rows = {
            "Repository": origin.repository,
            "Path": origin.path,
            "Commit": origin.commit,
            "Folder signed by": signature.get("subject"),
            "Not covered by that": signature.get("unsignedPaths"),
        }
        note = "This is the publisher's statement. The author did not sign this cartridge."
        return table(
            "Republished from", ("Field", "Value"), (r for r in rows.items() if r[1]), note
        )


def inspect(data: bytes, context: Context) -> Inspection:
    """Verify `data` and describe it. Bad input gives findings, not an exception."""
    report, artifact, _ = examine(data, context)
    return describe(report, artifact, context)


def describe(report: Report, artifact: Artifact | None, context: Context) -> Inspection:
    """Add to the report of a verification what the artifact holds, if it could be read."""
    result = Inspection(**vars(report))
    if artifact is None:
        return result
    try:
        contents, facts = artifact.contents(), tuple(artifact.facts())
        result = replace(result, card=artifact.card, facts=facts, contents=contents)
        if provenance := artifact.provenance:
            signature = (
                provenance.author_signature.to_json() if provenance.author_signature else None
            )
            result = replace(result, upstream=provenance.origin, author_signature=signature)
        if report.ok and artifact.credentials:
            from cartex.core.level.check import check_level

            levels = (
                check_level(credential, report, context) for credential in artifact.credentials
            )
            result = replace(result, levels=tuple(levels))
        return replace(result, properties=artifact.properties(context.limits))
    except Refused as refusal:
        findings = (*report.findings, *refusal.findings)
        return replace(result, ok=False, card=artifact.card, findings=findings)
