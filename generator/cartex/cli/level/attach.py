"""`cartex level attach`: store level credentials, which are signed ratings of a cartridge.

It writes them, or their issuers' status lists, into a registry. With --to it instead rewrites one
unpublished cartridge so that it holds the credentials, outside its signed content.
"""

from pathlib import Path

import click

from cartex.author.rewrite import rewrite
from cartex.author.unsigned_rows import with_credentials
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.registries import open_registry
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import UsageError
from cartex.core.verify import Verified
from cartex.registry.attach import attach, check_credential_content
from cartex.registry.levels import read_document


@click.command("attach")
@options.files
@click.option(
    "--to",
    type=options.PATH,
    metavar="FILE.acx",
    help="Put the credentials in this unpublished cartridge.",
)
@options.registry
@options.as_json
def command(files: tuple[Path, ...], to: Path | None, registry: Path, as_json: bool) -> None:
    """Add level credentials and status lists to a registry, or credentials to a cartridge.

    In a registry they are stored beside the cartridge, because a published file never changes.
    """
    documents = list(map(read_document, files))

    def add_credentials(data: bytes, verified: Verified, cartridge: Cartridge) -> bytes:
        assert to
        if to.resolve().as_posix().endswith(verified.coordinate.registry_path):
            raise UsageError("A published cartridge never changes. Use --registry, not --to.")
        for credential in documents:
            check_credential_content(credential, verified.report)
        return with_credentials(data, cartridge, documents)

    if to:
        rewrite(to, None, add_credentials)
        destinations = [to] * len(files)
    else:
        destinations = attach(open_registry(registry), documents)
    for file, path in zip(files, destinations, strict=True):
        if as_json:
            print_json({"path": str(path), "ok": True})
        else:
            print_line(f"Put {file} in {path}")
