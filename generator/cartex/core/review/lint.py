"""Decide whether an artifact is fit to publish."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cartex.core.artifacts.base import Artifact
from cartex.core.base.findings import Finding, Refused, info, passes
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context
from cartex.core.verify import examine

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, kw_only=True)
class LintReport(Reportable):
    ok: bool
    kind: str | None
    findings: tuple[Finding, ...]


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
