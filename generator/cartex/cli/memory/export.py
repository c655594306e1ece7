"""`cartex memory export`: print memories or audit events in the form that `acs` prints them.

It reads the store's file, and changes nothing.
"""

import json

import click

from cartex.agent.memory.store import MemoryStore
from cartex.cli.memory import shared
from cartex.cli.shared.output import print_json


@click.command("export")
@shared.on_a_store
@shared.scope_option
@click.option(
    "--audit", is_flag=True, help="Print the audit log instead, after checking its chain."
)
def command(store: MemoryStore, scope: tuple[str, ...], audit: bool, as_json: bool) -> None:
    """Print the active memories as a JSON list of OACS records."""
    records = store.audit_log() if audit else store.export(scope=scope)
    if as_json:
        for record in records:
            print_json(record)
    else:
        click.echo(json.dumps(records, indent=2))
