"""`cartex mirror`: keep a verified copy of an Exchange in a local folder.

It downloads from the Exchange, adds and removes files in the folder, and updates what this device
remembers about the Exchange, such as its key and the number of its newest build.
"""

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
    """Copy an Exchange into DIR, or bring an earlier copy up to date.

    If an earlier run was interrupted, this one continues it.
    """
    with refusal_as_json(folder, as_json), progress_bar("Mirroring") as report_progress:
        result = mirror(Sources(print_notice), source, folder, report_progress, repair=repair)
    if as_json:
        print_json({"path": str(folder), "ok": True, **result.to_json()})
    else:
        print_line(
            f"{folder} is at sequence {result.sequence}: fetched {result.fetched:,} of "
            f"{count(result.files, 'file')} ({result.bytes:,} bytes), removed {result.removed:,}."
        )
