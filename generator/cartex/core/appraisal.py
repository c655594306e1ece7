"""Look past the signature: what an artifact holds, and whether it is fit to publish."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cartex.core.artifact import Artifact
from cartex.core.context import Context
from cartex.core.description import Card, Contents, Fact, Section, fact_sections, table
from cartex.core.findings import Finding, Refused, info, passes
from cartex.core.properties import Outcome
from cartex.core.reports import Report, Reportable
from cartex.core.verification import examine

if TYPE_CHECKING:
    from cartex.core.level.check import Level


@dataclass(frozen=True, kw_only=True)
class LintReport(Reportable):
    ok: bool
    kind: str | None
    findings: tuple[Finding, ...]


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


def fitness(artifact: Artifact) -> list[Finding]:
    """Every rule for publishing, and the secret scan."""
    findings = artifact.lint()
    try:
        return findings + artifact.scan()
    except Refused as refusal:
        return list(dict.fromkeys([*findings, *refusal.findings]))


def lint(data: bytes, context: Context) -> LintReport:
    """Is it fit to publish? A draft may be; a damaged file is not."""
    report, artifact, signature = examine(data, context)
    if artifact is None:
        return LintReport(ok=False, kind=report.kind, findings=report.findings)
    findings = fitness(artifact)
    if signature is None:
        findings.append(info("draft", "It is not signed yet. `cartex sign` does that."))
    return LintReport(ok=passes(findings), kind=report.kind, findings=tuple(findings))
