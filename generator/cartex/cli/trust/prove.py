"""`cartex trust prove`: check that a key's holder controls the publisher's name.

For a domain it queries DNS. For an `io.github` name it verifies a GitHub OIDC token, for which it
downloads the token issuer's keys, and in GitHub Actions the token too. It then writes the key and
the proof into the registry.
"""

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
@click.option(
    "--issuer",
    default=GITHUB_ISSUER,
    metavar="URL",
    help="The token's issuer, from which its public keys are downloaded.",
)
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

    A domain is proven by the DNS record that `cartex trust record` prints. The name io.github.NAME
    is proven by a token from a GitHub Actions workflow in one of NAME's repositories.
    """
    key, now = read_public_key(file), clock.stamp()
    with shared.locked_registry(registry) as opened_registry:
        name = shared.publisher_of(opened_registry, key, publisher)
        entry = opened_registry.keyring.entry_for(key, name)
        if github_owner(name):
            token_text = decode(token.read()) if token else None
            proven = prove_by_token(name, key, token_text, issuer, now)
        else:
            proven = prove_by_dns(name, key, nameserver, now)
        entry = entry.changed(namespaceProof=proven.proof)
        opened_registry.keyring.put(entry, now, proven.evidence)
    shared.show_key(entry, as_json)
