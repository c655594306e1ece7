"""`cartex workflow ready`: choose a cartridge (a packaged agent) for each workflow participant.

It reads the workflow and the candidates that --in names, and may download cartridges from an
Exchange. It prints its choices, and installs and runs nothing.
"""

import sys
from pathlib import Path

import click

from cartex.agent.team import CandidatePool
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

_MAX_CANDIDATES_SHOWN = 8


@click.command("ready")
@click.argument("file", type=options.PATH)
@click.option(
    "--in",
    "sources",
    multiple=True,
    required=True,
    metavar="SOURCE",
    help="Where to look: a cartridge, a folder of cartridges, or an Exchange.",
)
@with_level_policy
@options.as_json
def command(file: Path, sources: tuple[str, ...], context: Context, as_json: bool) -> None:
    """Choose a cartridge for each participant of a workflow, and say why.

    The workflow may be signed or a draft. It exits 1 if a required participant has no cartridge.
    """
    pool = CandidatePool(context)
    with refusal_as_json(file, as_json):
        workflow = _load_workflow(file, context)
        for location in sources:
            pool.add(location)
        participants = staff(workflow.model, pool.candidates)
        for chosen in {participant.chosen for participant in participants if participant.chosen}:
            pool.confirm(chosen)
    ok = all(participant.chosen or not participant.required for participant in participants)
    if as_json:
        print_json(
            {
                "path": str(file),
                "ok": ok,
                "participants": plain(participants),
                "findings": plain(pool.findings),
            }
        )
    else:
        print_verdict(ok, file, "ready" if ok else "not ready")
        show_findings(pool.findings, indent="  ")
        for participant in participants:
            _show_participant(participant)
    sys.exit(int(not ok))


def _load_workflow(file: Path, context: Context) -> WorkflowDocument:
    """Read a signed or unsigned workflow. Raise `Refused` if it is invalid, or another kind."""
    with located(file):
        workflow, _ = verify.load_or_draft(read_input(file), context)
        if not isinstance(workflow, WorkflowDocument):
            raise Refused(error("kind-unknown", f"This is a {workflow.kind.name}, not a workflow."))
        refuse_errors(workflow.rules())
    return workflow


def _show_participant(participant: Staffed) -> None:
    print_line()
    print_line(
        f"{participant.alias}: {participant.chosen or 'nobody'}{'' if participant.required else ' (optional)'}",
        bold=True,
    )
    for candidate in participant.candidates[:_MAX_CANDIDATES_SHOWN]:
        print_line(f"  {candidate.at}: {candidate.reason}")
    if (hidden := len(participant.candidates) - _MAX_CANDIDATES_SHOWN) > 0:
        print_line(f"  And {hidden:,} more, which --json lists.")
