from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_json, print_line, print_notice, show_fields
from cartex.client.sources.device import Device, PinnedSource
from cartex.client.sources.locations import Connection
from cartex.client.sources.pinning import Sources, remove_source


@click.group("source")
def command() -> None:
    """Name the Exchanges that you install from, and pin their keys."""


@command.command("add")
@click.argument("name")
@click.argument("location")
@options.signer
@click.option(
    "--token-env", metavar="VARIABLE", help="Send the bearer token that this variable holds."
)
@options.ca_file
@options.plain_http
@options.as_json
def add(
    name: str,
    location: str,
    signer: Path | None,
    token_env: str | None,
    ca_file: Path | None,
    plain_http: bool,
    as_json: bool,
) -> None:
    """Add a URL, a folder or an oci:// reference, and pin its key."""
    authority = str(ca_file.resolve()) if ca_file else None
    connection = Connection.read(
        {"tokenEnv": token_env, "caFile": authority, "plainHttp": plain_http}
    )
    sources = Sources() if signer else Sources(print_notice)
    _show(
        *sources.add(name, location, connection, read_public_key(signer) if signer else None),
        as_json,
    )


@command.command("list")
@options.as_json
def list_(as_json: bool) -> None:
    """Show the sources and their pinned keys."""
    if not (sources := Device.load().sources):
        print_notice("There is no source. `cartex source add` adds one.")
    for location, source in sources.items():
        _show(location, source, as_json)


@command.command("remove")
@click.argument("name", metavar="NAME|LOCATION", shell_complete=installing.complete_source_name)
def remove(name: str) -> None:
    """Forget a source and its pinned key."""
    print_line(f"Removed {remove_source(name)}")


def _show(location: str, source: PinnedSource, as_json: bool) -> None:
    if as_json:
        print_json({"name": source.name, "location": location, **source.anchor.to_json()})
    else:
        print_line(f"{source.name or '(unnamed)'}  {location}", bold=True)
        show_fields({"key": source.anchor.keyid, "sequence": source.anchor.sequence})
