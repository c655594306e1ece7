"""`cartex verify`: check the signatures and digests of artifacts or of a built Exchange.

It reads local files only, and writes nothing. It has to start quickly, so the code for Exchanges is
imported only when a folder is given.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import report_on_each, show_report, verification_context
from cartex.core import verify
from cartex.core.reports import Report
from cartex.system.files import read_input


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    paths: tuple[Path, ...],
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Check that artifacts, or a built Exchange's folder, are intact, and say who signed them.

    A signature does not make content safe. `cartex inspect` shows what is inside.
    """
    context = verification_context(trust, signer, require)

    def check(path: Path) -> Report:
        if path.is_dir():
            from cartex.system.exchange_folder import ExchangeFolder

            return ExchangeFolder(path).verify(context)
        return verify.verify(read_input(path), context)

    report_on_each(paths, check, verify.unreadable, show_report, as_json)
