import sys
from pathlib import Path

import click

from cartex.author.keys import PrivateKey
from cartex.author.pack import PackOptions, pack, pack_each
from cartex.author.sign import write_signed
from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice, refusal_as_json, show_findings
from cartex.cli.shared.signing import load_signing_key, show_signed
from cartex.core.base.findings import Refused, UsageError, passes
from cartex.core.base.messages import count
from cartex.core.reports import Identity
from cartex.system import clock


@click.command("pack")
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.output
@options.publisher
@options.identifier
@options.version
@click.option(
    "--each", is_flag=True, help="Write one cartridge for each skill, into the folder -o."
)
@click.option("--waive", multiple=True, metavar="ID", help="Declare one secret finding harmless.")
@click.option(
    "--rename-duplicates", is_flag=True, help="Tell same-named skills apart by their folders."
)
@options.key
@options.as_json
def command(
    folder: Path,
    output: Path,
    publisher: str | None,
    identifier: str | None,
    version: str | None,
    each: bool,
    waive: tuple[str, ...],
    rename_duplicates: bool,
    key: Path | None,
    as_json: bool,
) -> None:
    """Pack one skill, a collection or an ACX agent package into a signed cartridge.

    An optional cartridge.toml in DIR describes it. The id comes from the folder's name.
    """
    if each and identifier:
        raise UsageError("With --each, every cartridge takes its id from its folder. Drop --id.")
    chosen = PackOptions(
        Identity(publisher, identifier, version), None, waive, rename_duplicates, output
    )
    signer = load_signing_key(key)
    if each:
        sys.exit(0 if _pack_each(folder, output, chosen, signer, as_json) else 1)
    with refusal_as_json(folder, as_json):
        signed = pack(folder, chosen, signer, clock.stamp())
        write_signed(signed, output)
    show_signed(signed, output, as_json)


def _pack_each(
    folder: Path, output: Path, chosen: PackOptions, signer: PrivateKey, as_json: bool
) -> bool:
    findings, results = pack_each(folder, chosen, signer, clock.stamp())
    show_findings(findings, err=True)
    packed = stopped = 0
    for place, result in results:
        try:
            with refusal_as_json(folder / place, as_json):
                if isinstance(result, Refused):
                    raise result
                path = output / f"{result.coordinate.id}.acx"
                write_signed(result, path)
        except Refused as refusal:
            show_findings(refusal.findings, err=True)
            stopped += 1
        else:
            show_signed(result, path, as_json)
            packed += 1
    print_notice(f"Packed {count(packed, 'skill')}" + (f"; {stopped} stopped." if stopped else "."))
    return not stopped and passes(findings)
