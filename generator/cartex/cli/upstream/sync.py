"""`cartex upstream sync`: bring a registry's upstreams to their newest commits."""

import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice, refusal_as_json
from cartex.cli.shared.registries import open_registry
from cartex.cli.upstream.shared import report_on_syncs
from cartex.registry.adding.commit import commit_sync
from cartex.registry.upstreams.sync import sync_upstreams


@click.command("sync")
@click.argument("name", required=False)
@options.registry
@click.option("--commit", is_flag=True, help="Commit the result to git, even if part of it failed.")
@options.as_json
def command(name: str | None, registry: Path, commit: bool, as_json: bool) -> None:
    """Move every upstream, or the one named, to the newest commit of its ref.

    It says what was added, changed and removed, and which facts are new. It signs and withdraws
    nothing: `build --bump` then publishes what changed.
    """
    target = open_registry(registry)
    with refusal_as_json(registry, as_json):
        status = report_on_syncs(sync_upstreams(target, name), as_json)
    if commit and commit_sync(target):
        print_notice("Committed the sync.")
    sys.exit(status)
