import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import click

from cartex import __version__
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.checking import report_on_each
from cartex.cli.shared.output import print_json, print_line, print_verdict, show_findings
from cartex.core.artifacts.plan.check import PlanReport, check_plan
from cartex.core.artifacts.plan.sarif import sarif
from cartex.core.artifacts.properties import Outcome, Verdict
from cartex.core.base.findings import UsageError
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import count
from cartex.system.context import device_context
from cartex.system.files import located, read_input

_COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.UNKNOWN: "yellow"}
_LONGEST_TRACE = 24


@click.command("check")
@options.files
@click.option(
    "--formula", "formulas", multiple=True, metavar="[NAME=]CTL", help="Check this formula too."
)
@click.option("--property", "only", multiple=True, metavar="NAME", help="Check only this property.")
@click.option(
    "--budget",
    type=BoundedInt(1),
    default=LIMITS.search_budget,
    show_default=True,
    metavar="STATES",
    help="Past this, a verdict is unknown.",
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
    """Decide the properties of YAML or JSON plans, and of ACX workflows."""
    if as_sarif and as_json:
        raise UsageError("Choose one of --sarif and --json.")
    context = device_context(limits=replace(LIMITS, search_budget=budget))
    named = dict(map(_named, formulas))

    def check(data: bytes) -> PlanReport:
        return check_plan(data, context, formulas=named, only=only, reduce=not no_reduction)

    if not as_sarif:
        report_on_each(
            files,
            lambda path: check(read_input(path)),
            lambda found: PlanReport(ok=False, findings=found),
            _show,
            as_json,
        )
    checked = []
    for path in files:
        with located(path):
            data = read_input(path)
        checked.append(
            (
                path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix())),
                data,
                check(data),
            )
        )
    print_json(sarif(checked, __version__))
    sys.exit(int(not all(report.ok for _, _, report in checked)))


def _named(formula: str) -> tuple[str, str]:
    match = re.fullmatch(r"\s*([\w-]+)\s*=(.*)", formula, re.DOTALL)
    return (match[1], match[2]) if match else (formula, formula)


def _show(path: Path, report: PlanReport) -> None:
    print_verdict(
        report.ok, path, f"{report.kind} {report.name}" if report.kind else "can't be checked"
    )
    for name, outcome in report.properties.items():
        explored = (
            f" ({count(outcome.states, 'state')})"
            if outcome.states and report.kind == "plan"
            else ""
        )
        print_line(f"  {outcome.verdict:<8}{name}{explored}", colour=_COLOURS.get(outcome.verdict))
        if outcome.trace or not outcome.ok:
            _explain(outcome)
    show_findings(report.findings, indent="  ")


def _explain(outcome: Outcome) -> None:
    margin, hidden = " " * 10, max(0, len(outcome.trace) - _LONGEST_TRACE)
    print_line(margin + outcome.message)
    if hidden:
        print_line(f"{margin}     ({hidden:,} earlier events; --json has them all)")
    for index, event in list(enumerate(outcome.trace))[hidden:]:
        print_line(
            f"{margin}{index + 1:>3}. {event}"
            + ("  <- repeats from here" if index == outcome.loop_from else "")
        )
    if outcome.mend:
        print_line(f"{margin}Mend: {outcome.mend}")
