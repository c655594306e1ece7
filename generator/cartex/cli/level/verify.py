"""`cartex level verify`: check a cartridge's level credentials, which are signed ratings of it.

It reads only the local files that the user names, and writes nothing.
"""

import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import open_cartridge
from cartex.cli.shared.level_options import with_level_policy
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    print_verdict,
    refusal_as_json,
)
from cartex.core.level.check import check_level, highest_proven
from cartex.core.trust.context import Context
from cartex.registry.levels import read_document


@click.command("verify")
@click.argument("file", type=options.PATH)
@click.argument("credentials", metavar="[CREDENTIAL]...", nargs=-1, type=options.PATH)
@with_level_policy
@options.as_json
def command(file: Path, credentials: tuple[Path, ...], context: Context, as_json: bool) -> None:
    """Check the given level credentials, or else those inside the cartridge.

    It exits 1 unless at least one of them proves a level.
    """
    with refusal_as_json(file, as_json):
        verified, cartridge = open_cartridge(file, context)
        documents = list(map(read_document, credentials)) or cartridge.credentials
    levels = [check_level(document, verified.report, context) for document in documents]
    for level in levels:
        if as_json:
            print_json({"path": str(file), "ok": level.state == "proven", **level.to_json()})
            continue
        print_verdict(
            level.state == "proven",
            file,
            f"{level.state}: level {level.level} ({level.tier}) by {level.issuer}",
        )
        for reason in level.reasons:
            print_line(f"  {reason}")
    if not levels:
        print_notice("The cartridge holds no level credential.")
    sys.exit(int(highest_proven(levels) is None))
