from pathlib import Path

import click

from cartex.author.rewrite import rewrite
from cartex.author.side_rows import with_credentials
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.findings import UsageError
from cartex.core.verify import Verified
from cartex.registry.attach import attach, require_about
from cartex.registry.layout import Registry
from cartex.registry.levels import read_document


@click.command("attach")
@options.files
@click.option(
    "--to", type=options.PATH, metavar="FILE.acx", help="Put them in this unpublished cartridge."
)
@options.registry
@options.as_json
def command(files: tuple[Path, ...], to: Path | None, registry: Path, as_json: bool) -> None:
    """File credentials and status lists in a registry, where a cartridge's bytes never change."""
    documents = list(map(read_document, files))

    def change(data: bytes, verified: Verified, cartridge: Cartridge) -> bytes:
        assert to
        if to.resolve().as_posix().endswith(verified.coordinate.registry_path):
            raise UsageError("A published cartridge never changes. Use --registry, not --to.")
        for credential in documents:
            require_about(credential, verified.report)
        return with_credentials(data, cartridge, documents)

    if to:
        rewrite(to, None, change)
    for file, path in zip(
        files, [to] * len(files) if to else attach(Registry(registry), documents), strict=True
    ):
        if as_json:
            print_json({"path": str(path), "ok": True})
        else:
            print_line(f"Put {file} in {path}")
