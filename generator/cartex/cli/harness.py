import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import open_cartridge, verification_context
from cartex.cli.shared.output import print_json, print_line, print_verdict, refusal_as_json
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.cartridge.harness import Host, compliance
from cartex.core.artifacts.description import table
from cartex.system.files import read_as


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
        _, cartridge = open_cartridge(file, verification_context(trust, signer))
        descriptor = compliance(cartridge, read_as(Host, host))
    if as_json:
        print_json(descriptor)
    else:
        print_verdict(not descriptor["unmet"], file, descriptor["verdict"])
        for line in descriptor["unmet"]:
            print_line(f"  unmet: {line}")
        rows = (
            (b["role"], b["boundTool"], b["scopesGranted"], "yes" if b["satisfied"] else "no")
            for b in descriptor["bindings"]
        )
        show_sections(table("Bindings", ("Role", "Tool", "Scopes", "Satisfied"), rows))
    sys.exit(int(bool(descriptor["unmet"])))
