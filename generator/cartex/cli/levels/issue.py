from pathlib import Path

import click

from cartex.author.issuer import issue_level
from cartex.cli import options
from cartex.cli.checking import open_cartridge
from cartex.cli.output import emit, say
from cartex.cli.signing import key_from, refusal_as_json
from cartex.core import jsontext
from cartex.core.level.check import result_of
from cartex.core.level.issue import Outcomes
from cartex.system import clock
from cartex.system.files import located, read_input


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
        with located(outcomes):
            recorded = Outcomes.read(jsontext.parse(read_input(outcomes)))
        result = result_of(
            issue_level(
                recorded, verified.report, issuer, status, output, key_from(key), clock.stamp()
            )
        )
    names = {"level": "acxLevel", "tier": "careerTier", "mu": "ratingMu", "sigma": "ratingSigma"}
    facts = {name: result[f"acx:{field}"] for name, field in names.items()}
    if as_json:
        emit({"path": str(output), "ok": True, **facts})
    else:
        say(f"Wrote {output}: level {facts['level']} ({facts['tier']}). Hand out {status} with it.")
