"""Decide whether an artifact is fit to publish, as `cartex lint` does.

It is fit if it follows the rules for its kind, and no secret is found in it. Who signed it doesn't
matter here. This module does no I/O.
"""

from dataclasses import dataclass

from cartex.core.artifacts.base import Artifact
from cartex.core.base.findings import Finding, Refused, info, passes
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context
from cartex.core.verify import examine


@dataclass(frozen=True, kw_only=True)
class LintReport(Reportable):
    """The result of `lint`. It is `ok` if no finding is an error."""

    ok: bool
    kind: str | None
    findings: tuple[Finding, ...]


def fitness(artifact: Artifact) -> list[Finding]:
    """Return the findings of all the rules for publishing, and of the secret scan."""
    findings = artifact.lint()
    try:
        return findings + artifact.scan()
    except Refused as refusal:
        return list(dict.fromkeys([*findings, *refusal.findings]))


def lint(data: bytes, context: Context) -> LintReport:
    """Report whether `data` is fit to publish. An unsigned draft can be; a damaged file can't."""
    report, artifact, signature = examine(data, context)
    if artifact is None:
        return LintReport(ok=False, kind=report.kind, findings=report.findings)
    findings = fitness(artifact)
    if signature is None:
        findings.append(info("draft", "It is not signed yet. `cartex sign` does that."))
    return LintReport(ok=passes(findings), kind=report.kind, findings=tuple(findings))
