from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.core.base.findings import UsageError
from cartex.core.base.specs import Spec
from cartex.core.reports import plain
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.status import find_release, record_status
from cartex.system import clock
from cartex.system.folders import locked


@click.command("status")
@click.argument("coordinate", metavar="[KIND:]PUBLISHER/ID@VERSION")
@click.option("--deprecate", is_flag=True, help="Still usable, with a warning.")
@click.option("--withdraw", is_flag=True, help="Not to be installed any more. The bytes stay.")
@click.option("--supersede", "successor", metavar="COORDINATE", help="Replaced by this release.")
@click.option(
    "--takedown", is_flag=True, help="Remove the bytes for good, and never reuse the version."
)
@click.option("--activate", is_flag=True, help="Undo a deprecation, withdrawal or supersession.")
@click.option("--reason", help="Why, in 10 to 1,000 characters. Visitors see it.")
@click.option("--advisory", metavar="URL", help="An https page that says more.")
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
    flags = {
        "deprecated": deprecate,
        "withdrawn": withdraw or takedown,
        "superseded": successor,
        "active": activate,
    }
    wanted = [status for status, given in flags.items() if given]
    if len(wanted) > 1 or (not wanted and (reason or advisory)):
        raise UsageError(
            "Choose one of --deprecate, --withdraw, --supersede, --takedown and --activate."
        )
    if wanted and not activate and not 10 <= len(reason or "") <= 1000:
        raise UsageError("Give a --reason of 10 to 1,000 characters.")
    source = Registry(registry)
    source.require_existing()
    with locked(registry):
        ledger = Ledger(source)
        at = find_release(source, ledger, Spec.parse(coordinate))
        if wanted:
            after = find_release(source, ledger, Spec.parse(successor)) if successor else None
            record_status(
                source, ledger, at, wanted[0], reason or "", clock.stamp(),
                successor=after, advisory=advisory, takedown=takedown,
            )  # fmt: skip
    lifecycle, gone = ledger.lifecycle(at), ledger.is_taken_down(at)
    if as_json:
        print_json(plain(at) | lifecycle.to_json() | {"takedown": gone})
    else:
        print_line(
            f"{at} is {'taken down' if gone else lifecycle.status}"
            + (f": {lifecycle.reason}" if lifecycle.reason else ".")
        )
    if takedown:
        print_notice(
            "Build and publish again now. Git history, mirrors and OCI registries keep their copies."
        )
