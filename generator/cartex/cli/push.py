from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.output import emit, say
from cartex.oci.push import push
from cartex.oci.reference import Reference


@click.command("push")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.argument("target", metavar="oci://HOST/PREFIX")
@options.plain_http
@options.as_json
def command(folder: Path, target: str, plain_http: bool, as_json: bool) -> None:
    """Send each artifact of a built Exchange, and then the whole Exchange, to an OCI registry."""
    for pushed in push(folder, Reference.parse(target), plain_http=plain_http):
        if as_json:
            emit({"reference": pushed.reference, "digest": pushed.digest, "action": pushed.action})
        else:
            say(f"{pushed.action.capitalize()} {pushed.reference}")
