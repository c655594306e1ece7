"""`cartex reconcile`: find out which steps of an interrupted `cartex push` took effect.

A push records its steps in a journal on this device. This command asks the OCI (container image)
registry about each step whose result is unknown, and updates the journal. It uploads nothing.
"""

from dataclasses import replace

import click

from cartex.cli.shared import options
from cartex.cli.shared.oci_options import with_connection_options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import listing
from cartex.oci.client import ConnectionOptions
from cartex.oci.journal import Journal, JournalEntry
from cartex.oci.push import reconcile
from cartex.oci.reference import Reference


@click.command("reconcile")
@click.argument("target", metavar="[oci://HOST/PREFIX]", required=False)
@with_connection_options
@options.as_json
def command(target: str | None, connection: ConnectionOptions, as_json: bool) -> None:
    """Ask the OCI registry about each step that an interrupted push left UNKNOWN.

    Nothing is uploaded. `cartex push` does this first too, and then uploads what is missing.
    """
    if target is None and (unfinished := list(Journal.unsettled())):
        if len(unfinished) > 1:
            raise UsageError(
                f"Several pushes are unfinished. Name one of them: {listing(push.target for push in unfinished)}."
            )
        target, connection = (
            unfinished[0].target,
            replace(connection, plain_http=unfinished[0].plain_http),
        )
    steps = reconcile(Reference.parse(target), connection) if target else []
    for step in steps:
        if as_json:
            print_json(step.to_json())
        else:
            print_line(describe_step(step))
    if not steps:
        print_notice("No step of a push has an unknown result.")


def describe_step(step: JournalEntry) -> str:
    """Return one line with a journal entry's state, action, digest and repository."""
    return f"{step.state} {step.step} {step.digest} in {step.repository}"
