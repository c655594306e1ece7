"""Try policies on a file or a folder, and add the result to what `cartex inspect` reports.

The result is the one that an install would get, except that the rule on sources is skipped. This
module does no I/O.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from cartex.core.base.findings import Finding, passes
from cartex.core.policy.evaluator import Policies
from cartex.core.policy.subject import Subject
from cartex.core.review.inspect import Inspection, describe
from cartex.core.trust.context import Context
from cartex.core.verify import examine

if TYPE_CHECKING:
    from cartex.core.review.folder import PlainFolder


def inspect_with_policies(data: bytes, context: Context, policies: Policies) -> Inspection:
    """Verify and describe an artifact, and add the findings of the policies."""
    report, artifact, _ = examine(data, context)
    inspection = describe(report, artifact, context)
    if artifact is None or inspection.contents is None:  # It has failed already.
        return inspection
    subject = Subject.of_artifact(artifact, report, source=None)
    return _with_findings(inspection, policies.check(subject, context.now))


def inspect_folder_with_policies(
    folder: "PlainFolder", context: Context, policies: Policies
) -> Inspection:
    """Describe a plain folder, and add the findings of the policies."""
    from cartex.core.review.folder import inspect_folder

    inspection = inspect_folder(folder)
    if inspection.contents is None:
        return inspection
    subject = Subject.of_folder(folder, source=None)
    return _with_findings(inspection, policies.check(subject, context.now))


def _with_findings(inspection: Inspection, findings: list[Finding]) -> Inspection:
    is_ok = inspection.ok and passes(findings)
    return replace(inspection, ok=is_ok, findings=(*inspection.findings, *findings))
