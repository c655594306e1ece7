"""`cartex source add`: name an Exchange to install from, and pin (remember) its signing key.

It downloads the Exchange's signed root, and saves the name, key and connection settings in this
device's state. Of a bearer token, it saves only the name of the environment variable.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_notice
from cartex.cli.source.shared import forget_history_option, show_source
from cartex.client.sources.locations import Connection
from cartex.client.sources.pinning import Sources


@click.command("add")
@click.argument("name")
@click.argument("location")
@options.signer
@click.option(
    "--token-env",
    metavar="VARIABLE",
    help="Log in with the bearer token, or the USER:PASSWORD, that this environment variable holds.",
)
@options.ca_file
@options.plain_http
@forget_history_option
@options.as_json
def command(
    name: str,
    location: str,
    signer: tuple[Path, ...],
    token_env: str | None,
    ca_file: Path | None,
    plain_http: bool,
    forget_history: bool,
    as_json: bool,
) -> None:
    """Add an Exchange as a source called NAME, and pin its key.

    LOCATION is a URL, a folder or an oci:// reference.
    """
    ca_path = str(ca_file.resolve()) if ca_file else None
    connection = Connection.read(
        {"tokenEnv": token_env, "caFile": ca_path, "plainHttp": plain_http}
    )
    # The notice on first use asks the user to compare the key, which --signer has already done.
    sources = Sources() if signer else Sources(print_notice)
    expected_keys = [read_public_key(path) for path in signer]
    location, source = sources.add(
        name, location, connection, expected_keys, forget_history=forget_history
    )
    show_source(location, source, as_json)
