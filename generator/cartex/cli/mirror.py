from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_line, print_notice, refusal_as_json
from cartex.cli.shared.progress import progress_bar
from cartex.client.sources.mirror import mirror
from cartex.client.sources.pinning import Sources
from cartex.core.base.messages import count


@click.command("mirror")
@click.argument("source", shell_complete=installing.complete_source_name)
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--repair", is_flag=True, help="Hash every file of the copy, and fetch the damaged ones."
)
@options.as_json
def command(source: str, folder: Path, repair: bool, as_json: bool) -> None:
    """Copy an Exchange, or bring a copy up to date. A run that was cut short is resumed."""
    with refusal_as_json(folder, as_json), progress_bar("Mirroring") as advance:
        done = mirror(Sources(print_notice), source, folder, advance, repair=repair)
    if as_json:
        print_json({"path": str(folder), "ok": True, **done.to_json()})
    else:
        print_line(
            f"{folder} is at sequence {done.sequence}: fetched {done.fetched:,} of "
            f"{count(done.files, 'file')} ({done.bytes:,} bytes), removed {done.removed:,}."
        )
