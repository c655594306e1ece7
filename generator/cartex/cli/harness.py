import sys
from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.checking import context_from, open_cartridge
from cartex.cli.output import emit, say, verdict
from cartex.cli.signing import refusal_as_json
from cartex.cli.tables import show_sections
from cartex.core import jsontext
from cartex.core.cartridge.harness import Host, compliance
from cartex.core.description import table
from cartex.system.files import located, read_input


@click.group("harness")
def command() -> None:
    """Check a host against what a cartridge needs of it."""


@command.command("check")
@click.argument("file", type=options.PATH)
@click.option(
    "--host",
    type=options.PATH,
    required=True,
    metavar="HOST.json",
    help="Its tools, model and scopes.",
)
@options.trust
@options.signer
@options.as_json
def check(file: Path, host: Path, trust: Path | None, signer: Path | None, as_json: bool) -> None:
    """Bind the cartridge's roles to the host's tools. With --json, print ACX's compliance descriptor."""
    with refusal_as_json(file, as_json):
        _, cartridge = open_cartridge(file, context_from(trust, signer))
        with located(host):
            described = Host.read(jsontext.parse(read_input(host)))
        descriptor = compliance(cartridge, described)
    if as_json:
        emit(descriptor)
    else:
        verdict(not descriptor["unmet"], file, descriptor["verdict"])
        for line in descriptor["unmet"]:
            say(f"  unmet: {line}")
        rows = (
            (b["role"], b["boundTool"], b["scopesGranted"], "yes" if b["satisfied"] else "no")
            for b in descriptor["bindings"]
        )
        show_sections(table("Bindings", ("Role", "Tool", "Scopes", "Satisfied"), rows))
    sys.exit(int(bool(descriptor["unmet"])))
