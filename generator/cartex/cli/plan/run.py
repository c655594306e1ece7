"""`cartex plan run`: check a plan, then run its steps as tool calls on MCP servers.

It starts the servers that the given file lists, and writes the journal. With --dry-run it does
neither.
"""

import shlex
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from cartex.agent.plan_run.account import RunAccount
from cartex.agent.plan_run.runner import DEFAULT_JOBS, PlanNotProved, PlanRun
from cartex.agent.plan_run.settings import read_server_settings
from cartex.cli.plan.check import show_plan_report
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    print_verdict,
    refusal_as_json,
    show_findings,
)
from cartex.core.artifacts.plan.monitor import Status
from cartex.core.artifacts.plan.plan import Step
from cartex.core.base.findings import Refused, UsageError
from cartex.core.base.messages import count, listing, quoted
from cartex.core.parsing import jsontext
from cartex.system.context import device_context
from cartex.system.files import located, read_input

_STATUS_COLOURS = {Status.COMMITTED: "green", Status.FAILED: "red", Status.UNKNOWN: "yellow"}


@click.command("run")
@click.argument("plan", type=options.PATH)
@click.option(
    "--servers", type=options.PATH, metavar="MCP.json", help="How to start the MCP servers."
)
@click.option(
    "--journal",
    type=options.PATH,
    metavar="FILE",
    help="Record the run here. If it exists, go on from it.",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME=VALUE",
    help="The value of $NAME in the steps' params, as JSON or else as text.",
)
@click.option(
    "--jobs",
    type=BoundedInt(1),
    default=DEFAULT_JOBS,
    show_default=True,
    metavar="N",
    help="Have at most this many calls in progress.",
)
@click.option("--dry-run", is_flag=True, help="Show the order of the calls, and start no server.")
@options.as_json
def command(
    plan: Path,
    servers: Path | None,
    journal: Path | None,
    inputs: tuple[str, ...],
    jobs: int,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Check a plan, then run its steps as tool calls on MCP servers.

    The same command again resumes the run, and repeats no finished step. A call that was never
    answered is UNKNOWN: find out what it did, and record that with `cartex plan reconcile`.
    """
    if not dry_run and not (servers and journal):
        raise UsageError("Give --servers and --journal, or --dry-run.")
    with refusal_as_json(plan, as_json):
        run = _checked_plan(plan, dict(map(_split_input, inputs)), as_json)
        settings = read_server_settings(servers) if servers else None
        if settings and journal and not dry_run:
            account = run.run(settings, journal, jobs=jobs, on_step=_show_progress)
        else:
            account = run.preview(journal)
    # A dry run says yes if nothing is known to keep the run from finishing.
    ok = sum(map(len, account.order)) == len(account.reasons) if dry_run else account.ok
    if as_json:
        print_json({"path": str(plan), **account.to_json(), "ok": ok})
    else:
        (_show_order if dry_run else _show_account)(plan, account, ok)
        show_findings(account.findings, indent="  ")
        _show_next_actions(account, journal)
    sys.exit(int(not ok))


def _checked_plan(path: Path, inputs: dict[str, Any], as_json: bool) -> PlanRun:
    with located(path):
        try:
            return PlanRun(read_input(path), device_context(), inputs)
        except PlanNotProved as refusal:
            if not as_json:
                show_plan_report(path, refusal.report)
            raise


def _split_input(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise UsageError(f"Write --input as NAME=VALUE, not as {quoted(text)}.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"The input {quoted(name)} is not UTF-8 text.") from None
    with suppress(Refused):
        return name, jsontext.parse(value)
    return name, value


def _show_progress(step: Step, status: Status | None) -> None:
    print_notice(f"{step.id}: {status.lower() if status else f'calling {step.action}'}")


def _show_account(path: Path, account: RunAccount, ok: bool) -> None:
    tally = Counter(account.steps.values())
    summary = ", ".join(f"{number:,} {status.lower()}" for status, number in tally.items())
    print_verdict(ok, path, f"{summary or 'no steps'}; {count(len(account.called), 'call')} made")
    called = set(account.called)
    for name in account.steps:
        _show_step(account, name, "" if name in called else "It had committed before this run.")


def _show_order(path: Path, account: RunAccount, ok: bool) -> None:
    due = {name for stage in account.order for name in stage}
    print_verdict(ok, path, f"a run would call {count(len(due), 'step')}")
    for name in account.steps:
        if name not in due:
            _show_step(account, name, "")
    for number, stage in enumerate(account.order, 1):
        print_line(f"  {number}. {', '.join(stage)}")
    print_line("No server was started, so the names of the tools were not checked.")


def _show_step(account: RunAccount, name: str, default_note: str) -> None:
    status, note = account.steps[name], account.reasons.get(name, default_note)
    line = f"  {status:<10}{name}" + (f": {note}" if note else "")
    print_line(line, colour=_STATUS_COLOURS.get(status))


def _show_next_actions(account: RunAccount, journal: Path | None) -> None:
    for name in account.reconcile:
        print_line(
            f"Cartex won't call {name} again. Find out whether it took effect, and say which:"
        )
        for flag in ("--committed", "--failed"):
            words = ["cartex", "plan", "reconcile", name, "--journal", str(journal), flag]
            print_line(f"  {shlex.join(words)}")
    if account.safe_to_retry:
        names = listing(account.safe_to_retry, 50)
        print_line(f"These are idempotent, so the next run calls them again: {names}")
