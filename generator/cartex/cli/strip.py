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
    """Write a cartridge without its SAVE rows, and prove that the signed ROM is unchanged."""
    with refusal_as_json(file, as_json):
        removed, digest = strip(file, output)
    if as_json:
        print_json({"path": str(output), "ok": True, "removed": removed, "digest": digest})
    else:
        what = f" without {count(removed, 'SAVE row')}" if removed else ". It held no SAVE row"
        print_line(f"Wrote {output}{what}. The ROM is {digest}, before and after.")
