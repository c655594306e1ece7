"""`cartex strip`: write a copy of a cartridge that holds only its signed content.

A cartridge is a SQLite file. Its ROM is the signed part, and its SAVE rows are the unsigned ones
that an agent added later. The command reads FILE and writes to the path that -o names.
"""

from pathlib import Path

import click

from cartex.author.strip import strip
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json
from cartex.core.base.messages import count


@click.command("strip")
@click.argument("file", type=options.PATH)
@options.output
@options.as_json
def command(file: Path, output: Path, as_json: bool) -> None:
    """Write a copy of a cartridge without its SAVE rows, the unsigned rows added after signing.

    The copy is verified, which proves that the signed part (the ROM) is unchanged.
    """
    with refusal_as_json(file, as_json):
        removed_rows, digest = strip(file, output)
    if as_json:
        print_json({"path": str(output), "ok": True, "removed": removed_rows, "digest": digest})
    else:
        change = (
            f" without {count(removed_rows, 'SAVE row')}"
            if removed_rows
            else ". It held no SAVE row"
        )
        print_line(f"Wrote {output}{change}. The ROM is {digest}, before and after.")
