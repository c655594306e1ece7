import sys
from pathlib import Path

import click

from cartex.agent.team import Pool
from cartex.cli.shared import options
from cartex.cli.shared.level_options import with_level_policy
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_verdict,
    refusal_as_json,
    show_findings,
)
from cartex.core import verify
from cartex.core.artifacts.workflow.artifact import WorkflowDocument
from cartex.core.artifacts.workflow.staffing import Staffed, staff
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.reports import plain
from cartex.core.trust.context import Context
from cartex.system.files import located, read_input

_SHOWN = 8


@click.group("workflow")
def command() -> None:
    """Put a team together for a workflow."""


@command.command("ready")
@click.argument("file", type=options.PATH)
@click.option(
    "--in",
    "within",
    multiple=True,
    required=True,
    metavar="SOURCE",
    help="A folder of cartridges, or an Exchange.",
)
@with_level_policy
@options.as_json
def ready(file: Path, within: tuple[str, ...], context: Context, as_json: bool) -> None:
    """Staff each seat of a signed workflow or a draft, and say why. It exits 1 if one stays empty."""
    pool = Pool(context)
    with refusal_as_json(file, as_json):
        workflow = _open(file, context)
        for location in within:
            pool.gather(location)
        seats = staff(workflow.model, pool.candidates)
        for chosen in {seat.chosen for seat in seats if seat.chosen}:
            pool.confirm(chosen)
    ok = all(seat.chosen or not seat.required for seat in seats)
    if as_json:
        print_json(
            {
                "path": str(file),
                "ok": ok,
                "participants": plain(seats),
                "findings": plain(pool.findings),
            }
        )
    else:
        print_verdict(ok, file, "ready" if ok else "not ready")
        show_findings(pool.findings, indent="  ")
        for seat in seats:
            _show(seat)
    sys.exit(int(not ok))


def _open(file: Path, context: Context) -> WorkflowDocument:
    with located(file):
        workflow, _ = verify.load_or_draft(read_input(file), context)
        if not isinstance(workflow, WorkflowDocument):
            raise Refused(error("kind-unknown", f"This is a {workflow.kind.name}, not a workflow."))
        refuse_errors(workflow.rules())
    return workflow


def _show(seat: Staffed) -> None:
    print_line()
    print_line(
        f"{seat.alias}: {seat.chosen or 'nobody'}{'' if seat.required else ' (optional)'}",
        bold=True,
    )
    for candidate in seat.candidates[:_SHOWN]:
        print_line(f"  {candidate.at}: {candidate.reason}")
    if (more := len(seat.candidates) - _SHOWN) > 0:
        print_line(f"  And {more:,} more, which --json lists.")
