"""`cartex harness check`: check whether a host, the program that runs an agent, suits a cartridge.

It reads the cartridge and a JSON description of the host, and prints which requirements are met. It
doesn't run or contact the host, and writes nothing.
"""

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


@click.command("check")
@click.argument("file", type=options.PATH)
@click.option(
    "--host",
    type=options.PATH,
    required=True,
    metavar="HOST.json",
    help="A file that describes the host's tools, model and scopes.",
)
@options.trust
@options.signer
@options.as_json
def command(
    file: Path, host: Path, trust: tuple[Path, ...], signer: tuple[Path, ...], as_json: bool
) -> None:
    """Check that a host has the tools and the model that a cartridge needs.

    Each tool role that the cartridge declares is matched to one of the host's tools. With --json,
    it prints ACX's compliance descriptor.
    """
    with refusal_as_json(file, as_json):
        _, cartridge = open_cartridge(file, verification_context(trust, signer))
        descriptor = compliance(cartridge, read_as(Host, host))
    if as_json:
        print_json(descriptor)
    else:
        print_verdict(not descriptor["unmet"], file, descriptor["verdict"])
        for requirement in descriptor["unmet"]:
            print_line(f"  unmet: {requirement}")
        rows = (
            (
                binding["role"],
                binding["boundTool"],
                binding["scopesGranted"],
                "yes" if binding["satisfied"] else "no",
            )
            for binding in descriptor["bindings"]
        )
        show_sections(table("Bindings", ("Role", "Tool", "Scopes", "Satisfied"), rows))
    sys.exit(int(bool(descriptor["unmet"])))
