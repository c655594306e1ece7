"""`cartex get`: download an artifact from an Exchange, verify it, and save it in a folder.

It installs nothing. It also updates this device's cache, and the keys that the device remembers for
the Exchange and the publisher.
"""

from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_json, refusal_as_json
from cartex.client.sources.download import download
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.specs import Spec
from cartex.system.policies import load_policies


@click.command("get")
@click.argument("name", metavar="[KIND:]PUBLISHER/ID[@RANGE]")
@installing.source_option
@click.option(
    "-o", "--output", type=options.PATH, default=".", metavar="DIR", help="The folder to write to."
)
@installing.accept_key_option
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    name: str,
    source: str | None,
    output: Path,
    accept_key: bool,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Download an artifact of any kind, verify it, and save it in a folder.

    A graph is downloaded together with the workflows that it pins.
    """
    with refusal_as_json(output, as_json), installing.open_sources() as sources:
        context = verification_context(trust, signer, require)
        obtainer = Obtainer(sources, context, load_policies(Path.cwd()), accept_key)
        downloads = download(obtainer, Spec.parse(name), source, output)
    for path, obtained in downloads.items():
        if as_json:
            print_json({"path": str(path)} | installing.obtained_json(obtained))
        else:
            installing.show_obtained(path, obtained)
