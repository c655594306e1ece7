"""Format the result of the gate, the check on a pull request to a registry, for a reviewer.

There are two forms: a Markdown summary, and the annotations that GitHub Actions shows beside a
file. Text from the pull request is untrusted, and is escaped in both. This module does no I/O.
"""

import re
from collections.abc import Iterator

from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding
from cartex.core.base.messages import count, printable
from cartex.gate.check import GateReport, NewRelease
from cartex.gate.effects import TITLES, Effect

_MAX_BULLETS = 50
"""The limit for lists that no decision depends on. What needs review is never left out."""
_MAX_JOB_SUMMARY_BYTES = 1_000_000
"""GitHub drops a job's summary altogether if it is over 1 MiB."""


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
    yield from (f"- {fact}" for fact in facts)
    if facts or release.changes:
        yield from _bullets(list(map(_code_span, release.changes)))


def _effect_sections(report: GateReport) -> Iterator[str]:
    # A new release has a section of its own.
    by_kind = adjacency(
        (effect.kind, effect)
        for effect in report.effects
        if (effect.kind, effect.change) != ("release", "added")
    )
    for kind, effects in by_kind.items():
        yield from (f"### {TITLES[kind]}", "")
        yield from (f"- {_effect_line(effect)}" for effect in effects if effect.needs_review)
        yield from _bullets([_effect_line(each) for each in effects if not each.needs_review])


def _effect_line(effect: Effect) -> str:
    place = f", in {_code_span(effect.where)}" if effect.where and effect.kind != "file" else ""
    return _code_span(effect.message) + place


def _closing_lines(report: GateReport) -> Iterator[str]:
    if not report.compared:
        yield "The gate stopped early, so the effects on the registry are not known."
    elif report.pipeline_keyid:
        yield (
            f"The pipeline is taken to sign with {_code_span(report.pipeline_keyid)}. "
            "If it uses another key, name that with `--pipeline-key`."
        )
    else:
        yield "The pipeline's own key was not checked. To check it, name it with `--pipeline-key`."
    yield ""


def summary(report: GateReport) -> str:
    """Return Markdown that lists the errors, the warnings, the effects and each new release."""
    lines = [f"## Cartex gate: {'passed' if report.ok else 'failed'}", ""]
    others = [finding for finding in report.findings if finding.code != "needs-review"]
    for title, severity in (("Must be fixed", "error"), ("Look at", "warning")):
        if findings := [_finding_line(f) for f in others if f.severity == severity]:
            lines += [f"### {title}", "", *_bullets(findings)]
    lines += _effect_sections(report)
    for release in report.arrivals:
        lines += _release_section(release)
    if report.ok and not report.arrivals:
        lines += ["It publishes no new release.", ""]
    return "\n".join([*lines, *_closing_lines(report)])


def job_summary(report: GateReport) -> str:
    """Return the summary within GitHub's size limit. If it is cut short, it starts by saying so."""
    data = summary(report).encode()
    if len(data) <= _MAX_JOB_SUMMARY_BYTES:
        return data.decode()
    whole_lines = data[: data.rindex(b"\n", 0, _MAX_JOB_SUMMARY_BYTES) + 1].decode()
    return f"**This summary is incomplete. The job's log has all of it.**\n\n{whole_lines}"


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
