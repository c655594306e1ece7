"""`cartex trust record`: print the DNS record that proves that a key belongs to a domain.

The record holds a signature, so the command reads the signing key. It doesn't contact or change
DNS.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.trust import shared
from cartex.core.base.findings import UsageError
from cartex.core.trust.registry import challenge_record, github_owner
from cartex.registry.proofs import txt_value


@click.command("record")
@shared.publisher_option
@options.key
@options.as_json
def command(publisher: str | None, key: Path | None, as_json: bool) -> None:
    """Print the TXT record that proves that your key belongs to your domain. Add it to your DNS."""
    name = shared.require_publisher_name(publisher)
    if github_owner(name):
        raise UsageError("An io.github name is proven by a token. See `cartex trust prove --help`.")
    record_name, value = challenge_record(name), txt_value(name, load_signing_key(key))
    if as_json:
        print_json({"name": record_name, "type": "TXT", "value": value})
    else:
        print_line(f'{record_name}. IN TXT "{value}"')
