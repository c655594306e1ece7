"""A gate's report for a reviewer: Markdown, and GitHub's annotations."""

import re
from collections.abc import Iterator

from cartex.core.base.findings import Finding
from cartex.core.base.messages import count, printable
from cartex.registry.gate import Arrival, GateReport

_MOST = 50


def _code(value: object) -> str:
    """A stranger's text, which can't become a link, an image or a mention."""
    text = printable(str(value)).replace("##[", "## [")  # A runner obeys that anywhere in a line.
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _bullets(lines: list[str]) -> Iterator[str]:
    yield from (f"- {line}" for line in lines[:_MOST])
    if len(lines) > _MOST:
        yield f"- And {len(lines) - _MOST:,} more."
    yield ""


def _finding(finding: Finding) -> str:
    place = f"{_code(finding.where)}: " if finding.where else ""
    return f"{place}{_code(finding.message)} ({finding.code})"


def _arrival(arrival: Arrival) -> Iterator[str]:
    signer = (
        f"signed by {_code(arrival.keyid)}" if arrival.keyid else "which the pipeline will sign"
    )
    since = f"Since {_code(arrival.previous)}" if arrival.previous else "It is the first version"
    yield from (f"### New {arrival.at.kind} {_code(arrival.at)}", "")
    yield f"From {_code(arrival.path)}, {signer}. {since}, with {count(len(arrival.facts), 'new fact')}."
    yield ""
    facts = [f"**{f.kind}** {_code(f.detail)} in {_code(f.where)}" for f in arrival.facts]
    if lines := facts + list(map(_code, arrival.changes)):
        yield from _bullets(lines)


def summary(report: GateReport) -> str:
    lines = [f"## Cartex gate: {'passed' if report.ok else 'failed'}", ""]
    for title, severity in (("Must be mended", "error"), ("Look at", "warning")):
        if found := [_finding(f) for f in report.findings if f.severity == severity]:
            lines += [f"### {title}", "", *_bullets(found)]
    for arrival in report.arrivals:
        lines += _arrival(arrival)
    if report.ok and not report.arrivals:
        lines += ["It publishes no new release.", ""]
    return "\n".join(lines)


def annotation(finding: Finding, folder: str) -> str:
    """`folder` is the registry's path in the repository."""

    def escaped(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", printable(text))

    path = finding.where.partition(": ")[0]
    place = f"file={escaped(f'{folder}/{path}'.removeprefix('./'), '%:,')}," if path else ""
    level = {"info": "notice"}.get(finding.severity, finding.severity)
    return f"::{level} {place}title={finding.code}::{escaped(str(finding), '%')}"
