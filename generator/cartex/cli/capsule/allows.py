"""`cartex capsule allows`: decide whether OACS grants allow an actor to do an operation.

A grant is a record that allows or denies operations to an actor. The command reads the given files,
prints the decision, and writes nothing.
"""

import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_json, print_verdict
from cartex.core.base.findings import refuse_errors
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.grants import Request, decide
from cartex.core.oacs.models import CapabilityGrant
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import GRANT
from cartex.system import clock
from cartex.system.records import read_records


@click.command("allows")
@options.files
@click.option("--actor", required=True, metavar="ID", help="The actor who asks.")
@click.option(
    "--operation", required=True, metavar="NAME", help="The operation, such as memory.read."
)
@click.option(
    "--scope", multiple=True, metavar="TAG", help="A scope tag of the item that is asked for."
)
@click.option("--depth", type=BoundedInt(0, 5), help="The memory's depth, from 0 to 5.")
@click.option("--namespace", metavar="NAME", help="The namespace of the item that is asked for.")
@click.option("--tool", metavar="NAME", help="The tool to be called.")
@click.option("--skill", metavar="NAME", help="The skill to be run.")
@options.as_json
def command(
    files: tuple[Path, ...],
    actor: str,
    operation: str,
    scope: tuple[str, ...],
    depth: int | None,
    namespace: str | None,
    tool: str | None,
    skill: str | None,
    as_json: bool,
) -> None:
    """Say whether the grants in the files allow an operation, and why.

    A grant that denies the operation overrides any that allows it.
    """
    grants = [record for record in read_records(files) if record.type == GRANT]
    refuse_errors(finding for record in grants for finding in check_record(record))
    request = Request(actor, operation, scope, depth, namespace, tool, skill)
    decision = decide(request, valid_records(grants, CapabilityGrant), clock.now())
    if as_json:
        print_json(decision.to_json())
    else:
        print_verdict(decision.ok, operation, decision.reason)
    sys.exit(int(not decision.ok))
