"""`cartex pack`: pack a folder of skills into a cartridge, which is one signed `.acx` file.

It reads the folder and the signing key, and writes to the path that -o names.
"""

import sys
from pathlib import Path

import click

from cartex.author.pack import PackOptions, pack, pack_each
from cartex.author.sign import write_signed
from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice, refusal_as_json, show_findings
from cartex.cli.shared.signing import load_signing_key, show_signed
from cartex.core.base.findings import Refused, UsageError, passes
from cartex.core.base.messages import count
from cartex.core.reports import Identity
from cartex.core.signing.keys import Signer
from cartex.system import clock


@click.command("pack")
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.output
@options.publisher
@options.identifier
@options.version
@click.option(
    "--each",
    is_flag=True,
    help="Write one cartridge for each skill and each plugin, into the folder that -o names.",
)
@click.option(
    "--waive",
    multiple=True,
    metavar="ID",
    help="Accept the suspected secret that has this ID as harmless.",
)
@click.option(
    "--rename-duplicates",
    is_flag=True,
    help="Rename skills that have the same name, using their folders.",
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
    """Pack a skill, a folder of skills, a plugin or an agent package into a signed cartridge.

    An optional cartridge.toml in DIR describes the cartridge. By default, its id comes from the
    folder's name, or from a plugin's manifest.
    """
    if each and identifier:
        raise UsageError("With --each, every cartridge takes its id from its folder. Drop --id.")
    pack_options = PackOptions(
        identity=Identity(publisher, identifier, version),
        waivers=waive,
        rename_duplicates=rename_duplicates,
        output=output,
    )
    signer = load_signing_key(key)
    if each:
        sys.exit(0 if _pack_each(folder, output, pack_options, signer, as_json) else 1)
    with refusal_as_json(folder, as_json):
        signed = pack(folder, pack_options, signer, clock.stamp())
        write_signed(signed, output)
    show_signed(signed, output, as_json)


def _pack_each(
    folder: Path, output: Path, pack_options: PackOptions, signer: Signer, as_json: bool
) -> bool:
    """Write one cartridge for each skill or plugin, even after a failure. Return whether all succeeded."""
    findings, results = pack_each(folder, pack_options, signer, clock.stamp())
    show_findings(findings, err=True)
    packed = failed = 0
    for skill_folder, result in results:
        try:
            with refusal_as_json(folder / skill_folder, as_json):
                if isinstance(result, Refused):
                    raise result
                path = output / f"{result.coordinate.id}.acx"
                write_signed(result, path)
        except Refused as refusal:
            show_findings(refusal.findings, err=True)
            failed += 1
        else:
            show_signed(result, path, as_json)
            packed += 1
    print_notice(
        f"Packed {count(packed, 'cartridge')}" + (f"; {failed} failed." if failed else ".")
    )
    return not failed and passes(findings)
