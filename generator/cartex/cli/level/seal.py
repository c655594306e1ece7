"""`cartex level seal`: check a benchmark, and encrypt it so that only its verifiers can read it."""

from pathlib import Path

import click

from cartex.agent.level_run.benchmark import parse_benchmark, seal
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.core.parsing import jsontext
from cartex.system.files import located, read_input, write_new


@click.command("seal")
@click.argument("file", type=options.PATH)
@click.option(
    "--to",
    "recipients",
    multiple=True,
    required=True,
    metavar="KEY.pub",
    help="A verifier's public key. Repeatable.",
)
@options.output
@options.as_json
def command(file: Path, recipients: tuple[str, ...], output: Path, as_json: bool) -> None:
    """Encrypt a benchmark to its verifiers, and print the digest of its held-out tasks."""
    with refusal_as_json(file, as_json):
        with located(file):
            benchmark = parse_benchmark(jsontext.parse(read_input(file)))
        write_new(output, seal(benchmark, recipients))
    identity = benchmark.identity()
    if as_json:
        print_json({"path": str(output), "ok": True, **identity.to_json()})
    else:
        print_line(f"Wrote {output}. The held-out tasks are {identity.held_out_slice_digest}.")
        print_line(f"{file} still holds the answers. Keep it secret, or delete it.")
