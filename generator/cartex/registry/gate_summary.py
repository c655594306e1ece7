"""Format the result of the gate, the check on a pull request to a registry, for a reviewer.

There are two forms: a Markdown summary, and the annotations that GitHub Actions shows beside a
file. Text from the pull request is untrusted, and is escaped in both. This module does no I/O.
"""

import re
from collections.abc import Iterator

from cartex.core.base.findings import Finding
from cartex.core.base.messages import count, printable
from cartex.registry.gate import GateReport, NewRelease

_MAX_BULLETS = 50


def _code_span(value: object) -> str:
    """Return the value as Markdown code, so that it can't become a link, an image or a mention."""
    # GitHub's runner takes "##[" anywhere in a line as the start of a command.
    text = printable(str(value)).replace("##[", "## [")
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _bullets(lines: list[str]) -> Iterator[str]:
    yield from (f"- {line}" for line in lines[:_MAX_BULLETS])
    if len(lines) > _MAX_BULLETS:
        yield f"- And {len(lines) - _MAX_BULLETS:,} more."
    yield ""


def _finding_line(finding: Finding) -> str:
    place = f"{_code_span(finding.where)}: " if finding.where else ""
    return f"{place}{_code_span(finding.message)} ({finding.code})"


def _release_section(release: NewRelease) -> Iterator[str]:
    signer = (
        f"signed by {_code_span(release.keyid)}"
        if release.keyid
        else "which the pipeline will sign"
    )
    since = (
        f"Since {_code_span(release.previous)}" if release.previous else "It is the first version"
    )
    yield from (f"### New {release.at.kind} {_code_span(release.at)}", "")
    yield f"From {_code_span(release.path)}, {signer}. {since}, with {count(len(release.facts), 'new fact')}."
    yield ""
    facts = [f"**{f.kind}** {_code_span(f.detail)} in {_code_span(f.where)}" for f in release.facts]
    if lines := facts + list(map(_code_span, release.changes)):
        yield from _bullets(lines)


def summary(report: GateReport) -> str:
    """Return Markdown that lists the errors, the warnings and each new release."""
    lines = [f"## Cartex gate: {'passed' if report.ok else 'failed'}", ""]
    for title, severity in (("Must be fixed", "error"), ("Look at", "warning")):
        if findings := [_finding_line(f) for f in report.findings if f.severity == severity]:
            lines += [f"### {title}", "", *_bullets(findings)]
    for release in report.arrivals:
        lines += _release_section(release)
    if report.ok and not report.arrivals:
        lines += ["It publishes no new release.", ""]
    return "\n".join(lines)


def annotation(finding: Finding, folder: str) -> str:
    """Return the line that makes GitHub Actions show the finding as an annotation.

    `folder` is the registry's path in the repository.
    """

    def escaped(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", printable(text))

    path = finding.where.partition(": ")[0]
    place = f"file={escaped(f'{folder}/{path}'.removeprefix('./'), '%:,')}," if path else ""
    level = {"info": "notice"}.get(finding.severity, finding.severity)
    return f"::{level} {place}title={finding.code}::{escaped(str(finding), '%')}"
