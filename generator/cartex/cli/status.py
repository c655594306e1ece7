"""`cartex status`: show a release's status, or deprecate, withdraw, supersede or take it down.

It reads and writes the registry, the operator's folder of releases. A takedown also deletes the
release's file there. Nothing reaches users until the Exchange is built and published again.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.cli.shared.registries import open_registry
from cartex.core.base.findings import UsageError
from cartex.core.base.specs import Spec
from cartex.core.reports import plain
from cartex.registry.ledger import Ledger
from cartex.registry.status import find_release, record_status
from cartex.system import clock
from cartex.system.folders import locked


@click.command("status")
@click.argument("coordinate", metavar="[KIND:]PUBLISHER/ID@VERSION")
@click.option("--deprecate", is_flag=True, help="Keep the release installable, with a warning.")
@click.option(
    "--withdraw", is_flag=True, help="Stop the release from being installed. Its file stays."
)
@click.option(
    "--supersede",
    "successor",
    metavar="COORDINATE",
    help="Mark the release as replaced by this one.",
)
@click.option(
    "--takedown",
    is_flag=True,
    help="Delete the release's file permanently. Neither its version nor its content can be used again.",
)
@click.option("--activate", is_flag=True, help="Undo a deprecation, withdrawal or supersession.")
@click.option("--reason", help="The reason, in 10 to 1,000 characters. It is published.")
@click.option("--advisory", metavar="URL", help="An https page with more information.")
@options.registry
@options.as_json
def command(
    coordinate: str,
    deprecate: bool,
    withdraw: bool,
    successor: str | None,
    takedown: bool,
    activate: bool,
    reason: str | None,
    advisory: str | None,
    registry: Path,
    as_json: bool,
) -> None:
    """Show or change a release's status. The next build publishes the change."""
    flag_by_status = {
        "deprecated": deprecate,
        "withdrawn": withdraw or takedown,
        "superseded": successor,
        "active": activate,
    }
    new_statuses = [status for status, given in flag_by_status.items() if given]
    if len(new_statuses) > 1 or (not new_statuses and (reason or advisory)):
        raise UsageError(
            "Choose one of --deprecate, --withdraw, --supersede, --takedown and --activate."
        )
    if new_statuses and not activate and not 10 <= len(reason or "") <= 1000:
        raise UsageError("Give a --reason of 10 to 1,000 characters.")
    opened_registry = open_registry(registry)
    with locked(registry):
        ledger = Ledger(opened_registry)
        release = find_release(opened_registry, ledger, Spec.parse(coordinate))
        if new_statuses:
            replacement = (
                find_release(opened_registry, ledger, Spec.parse(successor)) if successor else None
            )
            record_status(
                opened_registry,
                ledger,
                release,
                new_statuses[0],
                reason or "",
                clock.stamp(),
                successor=replacement,
                advisory=advisory,
                takedown=takedown,
            )
    lifecycle, is_taken_down = ledger.lifecycle(release), ledger.is_taken_down(release)
    if as_json:
        print_json(plain(release) | lifecycle.to_json() | {"takedown": is_taken_down})
    else:
        status = "taken down" if is_taken_down else lifecycle.status
        ending = f": {lifecycle.reason}" if lifecycle.reason else "."
        print_line(f"{release} is {status}{ending}")
    if takedown:
        print_notice(
            "Build and publish again now. Git history, mirrors and OCI registries keep their copies."
        )
