"""Describe the findings and failed checks of any file as SARIF results, for the workbench.

`cartex.core.review.sarif` writes the log. No file is read or written.
"""

from collections.abc import Iterable, Iterator

from cartex.core.artifacts.plan.check import check_plan
from cartex.core.artifacts.plan.sarif import plan_results
from cartex.core.base.findings import Finding
from cartex.core.review.inspect import Inspection
from cartex.core.review.sarif import SarifLocation, SarifResult, SarifRule
from cartex.core.trust.context import Context


def finding_results(uri: str, findings: Iterable[Finding]) -> Iterator[SarifResult]:
    """Yield a result for each finding. Its place inside the file is part of the message."""
    for finding in findings:
        code = finding.code
        rule = SarifRule(
            code,
            f"Cartex reports {code}.",
            "This was found when the file was verified and inspected.",
            f"Follow the message. The page Findings in Cartex's manual explains `{code}`.",
        )
        yield SarifResult(rule, finding.severity, str(finding), SarifLocation(uri), [finding.where])


def inspection_results(
    uri: str, data: bytes, inspection: Inspection, context: Context
) -> Iterator[SarifResult]:
    """Yield the results of an inspection of `data`, and for a plan or workflow those of its check."""
    findings = inspection.findings
    if inspection.properties:
        report = check_plan(data, context)
        yield from plan_results(uri, data, report)
        reported = {finding.message for finding in report.findings}
        findings = tuple(finding for finding in findings if finding.message not in reported)
    yield from finding_results(uri, findings)
