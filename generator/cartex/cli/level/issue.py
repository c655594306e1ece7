"""`cartex level issue`: rate a cartridge from recorded task outcomes, and sign the rating.

It reads the cartridge, the outcomes and the signing key. It writes the signed credential, and
updates the issuer's status list, through which the credential can later be revoked.
"""

from pathlib import Path

import click

from cartex.author.issuer import issue_level
from cartex.cli.shared import options
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.cli.shared.signing import load_signing_key
from cartex.core.level.check import result_of
from cartex.core.level.issue import Outcomes
from cartex.system import clock
from cartex.system.files import read_as


@click.command("issue")
@click.argument("file", type=options.PATH)
@click.option(
    "--outcomes",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="The task outcomes that you recorded.",
)
@click.option(
    "--issuer", required=True, metavar="did:web:DOMAIN", help="Your identity as an issuer."
)
@click.option(
    "--status",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="Your status list, which records revocations. It is created if it doesn't exist.",
)
@options.output
@options.key
@options.as_json
def command(
    file: Path,
    outcomes: Path,
    issuer: str,
    status: Path,
    output: Path,
    key: Path | None,
    as_json: bool,
) -> None:
    """Rate a cartridge from the outcomes of tasks that you ran it on, and sign the rating.

    `cartex level run` writes such outcomes. This command runs no task itself.
    """
    with refusal_as_json(output, as_json):
        verified, _ = open_cartridge(file)
        recorded, signer = read_as(Outcomes, outcomes), load_signing_key(key)
        credential = issue_level(
            recorded, verified.report, issuer, status, output, signer, clock.stamp()
        )
    result = result_of(credential)
    field_by_name = {
        "level": "acxLevel",
        "tier": "careerTier",
        "mu": "ratingMu",
        "sigma": "ratingSigma",
    }
    rating = {name: result[f"acx:{field}"] for name, field in field_by_name.items()}
    if as_json:
        print_json({"path": str(output), "ok": True, **rating})
    else:
        print_line(
            f"Wrote {output}: level {rating['level']} ({rating['tier']}). Distribute {status} with it."
        )
