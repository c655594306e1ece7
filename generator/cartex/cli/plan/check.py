"""`cartex plan check`: check that every possible run of a plan or workflow obeys its rules.

Each rule is called a property, and further ones can be given as CTL (temporal logic) formulas. The
command reads the given files and prints the verdicts. It runs no step and writes nothing.
"""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

import click

from cartex import __version__
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.checking import report_on_each
from cartex.cli.shared.output import complain, print_json, print_line, print_verdict, show_findings
from cartex.core.artifacts.plan.check import PlanReport, check_plan
from cartex.core.artifacts.plan.sarif import sarif
from cartex.core.artifacts.properties import Outcome, Verdict
from cartex.core.base.findings import Refused, Unreachable, UsageError, error
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import count
from cartex.system.context import device_context
from cartex.system.files import read_input

_VERDICT_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.UNKNOWN: "yellow"}
_MAX_EVENTS_SHOWN = 24


@click.command("check")
@options.files
@click.option(
    "--formula", "formulas", multiple=True, metavar="[NAME=]CTL", help="Check this CTL formula too."
)
@click.option("--property", "only", multiple=True, metavar="NAME", help="Check only this property.")
@click.option(
    "--budget",
    type=BoundedInt(1),
    default=LIMITS.search_budget,
    show_default=True,
    metavar="STATES",
    help="Explore at most this many states. Past that, the verdict is unknown.",
)
@click.option(
    "--no-reduction",
    is_flag=True,
    help="Explore every state, even those a formula can't tell apart.",
)
@click.option("--sarif", "as_sarif", is_flag=True, help="Print SARIF, for annotations in CI.")
@options.as_json
def command(
    files: tuple[Path, ...],
    formulas: tuple[str, ...],
    only: tuple[str, ...],
    budget: int,
    no_reduction: bool,
    as_sarif: bool,
    as_json: bool,
) -> None:
    """Check the properties of plans, in YAML or JSON, and of ACX workflows.

    A property is a rule that every run must obey. Where one fails, the events that lead to the
    failure are shown.
    """
    if as_sarif and as_json:
        raise UsageError("Choose one of --sarif and --json.")
    context = device_context(limits=replace(LIMITS, search_budget=budget))
    formula_by_name = dict(map(_split_name, formulas))

    def check(data: bytes) -> PlanReport:
        return check_plan(
            data, context, formulas=formula_by_name, only=only, reduce=not no_reduction
        )

    if as_sarif:
        _report_as_sarif(files, check)
    else:
        report_on_each(
            files,
            lambda path: check(read_input(path)),
            lambda findings: PlanReport(ok=False, findings=findings),
            show_plan_report,
            as_json,
        )


def _report_as_sarif(files: tuple[Path, ...], check: Callable[[bytes], PlanReport]) -> NoReturn:
    """Check every file, even after a bad one, print one SARIF log, and exit with the worst status."""
    checked, status = [], 0
    for path in files:
        data = b""
        try:
            data = read_input(path)
            report = check(data)
        except Refused as refusal:
            report = PlanReport(ok=False, findings=refusal.findings)
        except Unreachable as problem:
            complain(str(problem))
            report, status = PlanReport(ok=False, findings=(error("unreadable", str(problem)),)), 2
        status = max(status, int(not report.ok))
        uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
        checked.append((uri, data, report))
    print_json(sarif(checked, __version__))
    sys.exit(status)


def _split_name(formula: str) -> tuple[str, str]:
    """Split "NAME=FORMULA" into its name and formula. A formula with no name is its own name."""
    match = re.fullmatch(r"\s*([\w-]+)\s*=(.*)", formula, re.DOTALL)
    return (match[1], match[2]) if match else (formula, formula)


def show_plan_report(path: Path, report: PlanReport) -> None:
    """Print the verdict on each property, with the explanation of any that doesn't hold."""
    summary = f"{report.kind} {report.name}" if report.kind else "can't be checked"
    passes = [outcome for outcome in report.properties.values() if outcome.verdict is Verdict.PASS]
    if report.ok and (vacuous := sum(outcome.vacuous for outcome in passes)):
        summary += f" ({vacuous} of {count(len(passes), 'pass', 'passes')} had nothing to check)"
    print_verdict(report.ok, path, summary)
    for name, outcome in report.properties.items():
        explored = (
            f" ({count(outcome.states, 'state')})"
            if outcome.states and report.kind == "plan"
            else ""
        )
        if outcome.vacuous:
            print_line(f"  {outcome.verdict:<8}{name} (vacuous: {outcome.message})")
            continue
        print_line(
            f"  {outcome.verdict:<8}{name}{explored}", colour=_VERDICT_COLOURS.get(outcome.verdict)
        )
        if outcome.trace or not outcome.ok:
            _show_explanation(outcome)
    show_findings(report.findings, indent="  ")


def _show_explanation(outcome: Outcome) -> None:
    """Print an outcome's message, the last events of the run that shows it, and any suggested fix."""
    margin = " " * 10
    hidden = max(0, len(outcome.trace) - _MAX_EVENTS_SHOWN)
    print_line(margin + outcome.message)
    if hidden:
        print_line(f"{margin}     ({hidden:,} earlier events; --json has them all)")
    for index, event in list(enumerate(outcome.trace))[hidden:]:
        loop_marker = "  <- repeats from here" if index == outcome.loop_from else ""
        print_line(f"{margin}{index + 1:>3}. {event}{loop_marker}")
    if outcome.mend:
        print_line(f"{margin}Fix: {outcome.mend}")
