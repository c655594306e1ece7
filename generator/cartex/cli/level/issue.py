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
    "--outcomes", type=options.PATH, required=True, metavar="FILE", help="What you recorded."
)
@click.option("--issuer", required=True, metavar="did:web:DOMAIN", help="Who you are.")
@click.option(
    "--status",
    type=options.PATH,
    required=True,
    metavar="FILE",
    help="Your status list, made if missing.",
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
    """Rate a cartridge by the tasks that you ran it on, and sign the result. Nothing is run here."""
    with refusal_as_json(output, as_json):
        verified, _ = open_cartridge(file)
        recorded, signer = read_as(Outcomes, outcomes), load_signing_key(key)
        issued = issue_level(
            recorded, verified.report, issuer, status, output, signer, clock.stamp()
        )
    result = result_of(issued)
    names = {"level": "acxLevel", "tier": "careerTier", "mu": "ratingMu", "sigma": "ratingSigma"}
    facts = {name: result[f"acx:{field}"] for name, field in names.items()}
    if as_json:
        print_json({"path": str(output), "ok": True, **facts})
    else:
        print_line(
            f"Wrote {output}: level {facts['level']} ({facts['tier']}). Hand out {status} with it."
        )
