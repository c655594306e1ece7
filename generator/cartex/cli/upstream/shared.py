"""Print what `cartex upstream add` and `cartex upstream sync` did.

A report has one member for each skill or plugin of its repository. This module only prints.
"""

from collections import Counter
from collections.abc import Iterable

from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    print_verdict,
    show_findings,
)
from cartex.core.artifacts.description import fact_sections
from cartex.core.reports import plain
from cartex.registry.layout import UPSTREAMS_FILE
from cartex.registry.upstreams.sync import MemberResult, SyncReport


def report_on_syncs(syncs: Iterable[SyncReport], as_json: bool) -> int:
    """Print each report as it comes. Return the exit status: 2 if no upstream was reachable."""
    reports = []
    for report in syncs:
        reports.append(report)
        if as_json:
            print_json(plain(report))
        else:
            _show(report)
    if not reports:
        print_notice("This registry has no upstream. `cartex upstream add` adds one.")
    elif not any(report.reachable for report in reports):
        return 2
    elif any(m.action in ("added", "changed") for report in reports for m in report.members):
        print_notice("To publish this, run `cartex build --bump`.")
    if any(member.action == "refused" for report in reports for member in report.members):
        print_notice(
            f"To leave out what was refused, add it to `exclude` in {UPSTREAMS_FILE}. If a "
            "suspected secret is harmless, add its id to `waivers` there."
        )
    return 0 if all(report.ok for report in reports) else 1


def _show(report: SyncReport) -> None:
    for member in report.members:
        if member.action != "unchanged":
            _show_member(member)
    show_findings(report.findings)
    summary = "not synced"
    if report.commit:
        actions = Counter(member.action for member in report.members)
        totals = ", ".join(f"{total:,} {action}" for action, total in sorted(actions.items()))
        summary = f"{totals or 'nothing'}, at {report.commit[:12]}"
    print_verdict(report.ok, report.upstream, summary)


def _show_member(member: MemberResult) -> None:
    print_line(f"{member.action.capitalize()} {member.kind} {member.id}, from {member.path}")
    for section in fact_sections("", member.new_facts):
        for kind, detail, where in section.rows:
            print_line(f"  new {kind}: {detail} ({where})")
    show_findings(member.findings, indent="  ")
