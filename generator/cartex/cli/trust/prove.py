from pathlib import Path
from typing import IO

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.trust import shared
from cartex.core.parsing.text import decode
from cartex.core.trust.registry import GITHUB_ISSUER, github_owner
from cartex.registry.proofs import prove_by_dns, prove_by_token
from cartex.system import clock


@click.command("prove")
@shared.public_key_argument
@shared.publisher_option
@click.option("--nameserver", metavar="IP[:PORT]", help="Ask this DNS server, not the system's.")
@click.option(
    "--token",
    type=click.File("rb"),
    metavar="FILE",
    help="A GitHub OIDC token whose audience is the keyid. In GitHub Actions, one is fetched.",
)
@click.option("--issuer", default=GITHUB_ISSUER, metavar="URL", help="Read the issuer's keys here.")
@options.registry
@options.as_json
def command(
    file: Path,
    publisher: str | None,
    nameserver: str | None,
    token: IO[bytes] | None,
    issuer: str,
    registry: Path,
    as_json: bool,
) -> None:
    """Check that a key's holder controls the publisher's name, and accept the key as trusted.

    A domain is proven by the record that `cartex trust record` prints, and io.github.NAME by a
    token from a workflow in one of NAME's repositories.
    """
    key, when = read_public_key(file), clock.stamp()
    with shared.locked_registry(registry) as source:
        name = shared.publisher_of(source, key, publisher)
        entry = source.keyring.entry_for(key, name)
        if github_owner(name):
            proven = prove_by_token(
                name, key, decode(token.read()) if token else None, issuer, when
            )
        else:
            proven = prove_by_dns(name, key, nameserver, when)
        entry = entry.changed(namespaceProof=proven.proof)
        source.keyring.put(entry, when, proven.evidence)
    shared.show_key(entry, as_json)
