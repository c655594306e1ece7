"""Look past the signature: what an artifact holds, and whether it is fit to publish."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cartex.core.artifacts.description import Card, Contents, Fact, Section, fact_sections, table
from cartex.core.artifacts.properties import Outcome
from cartex.core.base.findings import Refused
from cartex.core.reports import Report
from cartex.core.trust.context import Context
from cartex.core.verify import examine

if TYPE_CHECKING:
    from cartex.core.level.check import Level


@dataclass(frozen=True, kw_only=True)
class Inspection(Report):
    """A report, and what the artifact holds. A tampered or malformed one shows no content."""

    card: Card = field(default_factory=Card)
    facts: tuple[Fact, ...] = ()
    properties: dict[str, Outcome] = field(default_factory=dict)
    contents: Contents | None = None
    levels: tuple["Level", ...] = ()
    """Those of the credentials that a cartridge holds."""

    def sections(self) -> list[Section]:
        from cartex.core.level.check import level_sections

        own = self.contents.sections() if self.contents else []
        verdicts = ((name, o.verdict, o.message) for name, o in self.properties.items())
        checked = table("Properties", ("Property", "Verdict", "Why"), verdicts)
        return (
            fact_sections("What's inside", self.facts) + checked + own + level_sections(self.levels)
        )


def inspect(data: bytes, context: Context) -> Inspection:
    report, artifact, _ = examine(data, context)
    result = Inspection(**vars(report))
    if artifact is None:
        return result
    try:
        contents, facts = artifact.contents(), tuple(artifact.facts())
        result = replace(result, card=artifact.card, facts=facts, contents=contents)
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
