from dataclasses import replace

import click

from cartex.cli.shared import options
from cartex.cli.shared.access import with_access
from cartex.cli.shared.output import emit, say, tell
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import listing
from cartex.oci.client import ConnectionOptions
from cartex.oci.journal import Journal, JournalEntry
from cartex.oci.push import reconcile
from cartex.oci.reference import Reference


@click.command("reconcile")
@click.argument("target", metavar="[oci://HOST/PREFIX]", required=False)
@with_access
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
            emit(step.to_json())
        else:
            say(describe(step))
    if not steps:
        tell("No step is unknown.")


def describe(step: JournalEntry) -> str:
    return f"{step.state} {step.step} {step.digest} in {step.repository}"
