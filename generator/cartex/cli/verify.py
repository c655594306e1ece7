"""`cartex verify`: check the signatures and digests of artifacts, Exchanges or signed folders.

It reads local files only, and writes nothing. It has to start quickly, so the code for Exchanges is
imported only when a folder is given.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import report_on_each, show_report, verification_context
from cartex.core import verify
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.reports import Report
from cartex.system.files import read_input


@click.command("verify")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.trust
@options.signer
@options.require
@click.option(
    "--certificate",
    "roots",
    type=options.PATH,
    multiple=True,
    metavar="ROOT.pem",
    help="Check folders that are signed in the OpenSSF model-signing format, "
    "against this root certificate. Repeatable.",
)
@options.as_json
def command(
    paths: tuple[Path, ...],
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    roots: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Check that artifacts, or a built Exchange's folder, are intact, and say who signed them.

    A signature does not make content safe. `cartex inspect` shows what is inside.
    """
    if roots:
        from cartex.cli.shared.signed_folders import report_on_folders

        if trust or signer or require:
            raise UsageError("--certificate can't be used with --signer, --trust or --require.")
        report_on_folders(paths, roots, as_json)
    context = verification_context(trust, signer, require)

    def check(path: Path) -> Report:
        if path.is_dir():
            from cartex.core.exchange.root import ROOT_FILE
            from cartex.core.signing.model_signing import SIGNATURE_FILES
            from cartex.system.exchange_folder import ExchangeFolder

            is_signed_folder = any((path / name).exists() for name in SIGNATURE_FILES)
            if is_signed_folder and not (path / ROOT_FILE).exists():
                raise Unreachable(f"To check {path}, pass its signer's root with --certificate.")
            return ExchangeFolder(path).verify(context)
        return verify.verify(read_input(path), context)

    report_on_each(paths, check, verify.unreadable, show_report, as_json)
