"""`cartex plan monitor`: check the events of a real run against a plan, as they arrive.

It reads the plan, and one JSON event a line from a file or standard input. It prints the state of
each step at the end. It neither runs nor stops a step, and writes no file.
"""

import io
import sys
from collections.abc import Iterator
from json import detect_encoding
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_verdict, show_findings
from cartex.core.artifacts.plan.check import load_plan
from cartex.core.artifacts.plan.monitor import ForbiddenEvent, Monitor
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import listing
from cartex.core.parsing import jsontext
from cartex.core.parsing.text import BOM, refuse_stand_in
from cartex.core.reports import plain
from cartex.system.context import device_context
from cartex.system.files import located, read_input


@click.command("monitor")
@click.argument("plan", type=options.PATH)
@click.argument("events", type=click.File("rb"), default="-")
@click.option(
    "--implicit-locks",
    is_flag=True,
    help="Assume that a step takes its locks when it begins, with no acquire events.",
)
@options.as_json
def command(plan: Path, events: io.BufferedReader, implicit_locks: bool, as_json: bool) -> None:
    """Check a run's events against a plan. They are JSON Lines, from EVENTS or standard input.

    \b
    {"step": "charge", "event": "begin"}
    The events are begin, acquire (with "lock"), complete and fail.

    It exits 1 at the first forbidden event, or at the end if a step began and never reported.
    """
    with located(plan):
        monitor = Monitor(
            load_plan(read_input(plan), device_context()), implicit_locks=implicit_locks
        )
    findings: tuple[Finding, ...] = ()
    broke_plan = False
    for line_number, line in enumerate(_read_lines(events), 1):
        try:
            if line:
                _observe(monitor, line)
        except Refused as refusal:
            broke_plan = isinstance(refusal, ForbiddenEvent)
            findings = tuple(
                Finding(finding.code, finding.severity, finding.message, f"line {line_number}")
                for finding in refusal.findings
            )
            break
    state = monitor.state()
    ok = not (findings or state.reconcile or state.safe_to_retry)
    if as_json:
        print_json({"path": str(plan), "ok": ok, **state.to_json(), "findings": plain(findings)})
    else:
        print_verdict(
            ok, plan, _summary(ok=ok, stopped_early=bool(findings), broke_plan=broke_plan)
        )
        show_findings(findings, indent="  ")
        for name, status in state.steps.items():
            print_line(f"  {status:<10}{name}")
        if state.reconcile:
            print_line(
                f"Find out what became of these, and don't retry them: {listing(state.reconcile, 50)}"
            )
        if state.safe_to_retry:
            print_line(
                f"These are idempotent, so safe to run again: {listing(state.safe_to_retry, 50)}"
            )
    sys.exit(int(not ok))


def _summary(*, ok: bool, stopped_early: bool, broke_plan: bool) -> str:
    if broke_plan:
        return "the run broke the plan"
    if stopped_early:
        return "an event can't be read, so the run was followed only up to it"
    return "the run kept to the plan" + ("" if ok else ", but was cut short")


def _read_lines(events: io.BufferedReader) -> Iterator[str]:
    """Yield each line as soon as it arrives, so that the monitor keeps up with a live run."""
    text = io.TextIOWrapper(events, detect_encoding(events.peek(4)[:4]), errors="replace")
    while line := text.readline(LIMITS.document_bytes):
        yield line.lstrip(BOM).strip()


def _observe(monitor: Monitor, line: str) -> None:
    """Parse one event and pass it to the monitor. Raise `Refused` if it is malformed or forbidden."""
    if not line.startswith("{") or line == "{":  # A lone brace starts JSON of several lines.
        refuse_stand_in(line)
        raise Refused(error("json-invalid", "Give each event as one JSON object on one line."))
    fields = jsontext.parse_object(line)
    step, event, lock = (fields.get(key) for key in ("step", "event", "lock"))
    if step is None or event is None:
        raise Refused(error("schema-invalid", 'An event needs "step" and "event".'))
    if "\ufffd" in f"{step}{lock}":  # `_read_lines` puts this in place of undecodable bytes.
        raise Refused(error("not-text", "A name is not UTF-8 text. Write the events as UTF-8."))
    monitor.observe(str(step), str(event), None if lock is None else str(lock))
