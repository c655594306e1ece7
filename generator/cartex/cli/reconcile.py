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
def command(target: str | None, access: ConnectionOptions, as_json: bool) -> None:
    """Ask the registry what became of each step that a push left UNKNOWN. Nothing is sent.

    `cartex push` does this first, and then sends what is missing.
    """
    if target is None and (pending := list(Journal.unsettled())):
        if len(pending) > 1:
            raise UsageError(f"Say which push: {listing(push.target for push in pending)}.")
        target, access = pending[0].target, replace(access, plain_http=pending[0].plain_http)
    steps = reconcile(Reference.parse(target), access) if target else []
    for step in steps:
        if as_json:
            print_json(step.to_json())
        else:
            print_line(describe_step(step))
    if not steps:
        print_notice("No step is unknown.")


def describe_step(step: JournalEntry) -> str:
    return f"{step.state} {step.step} {step.digest} in {step.repository}"
