from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import emit, say
from cartex.cli.shared.signing import key_from
from cartex.cli.trust import shared
from cartex.core.base.findings import UsageError
from cartex.core.trust.registry import challenge_record, github_owner
from cartex.registry.proofs import txt_value


@click.command("record")
@shared.publisher
@options.key
@options.as_json
def command(publisher: str | None, key: Path | None, as_json: bool) -> None:
    """Print the TXT record that ties your key to your domain. Publish it in your DNS."""
    name = shared.checked_name(publisher)
    if github_owner(name):
        raise UsageError("An io.github name is proven by a token. See `cartex trust prove --help`.")
    record, value = challenge_record(name), txt_value(name, key_from(key))
    if as_json:
        emit({"name": record, "type": "TXT", "value": value})
    else:
        say(f'{record}. IN TXT "{value}"')
