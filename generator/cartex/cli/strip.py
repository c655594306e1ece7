from pathlib import Path

import click

from cartex.author.strip import strip
from cartex.cli import options
from cartex.cli.output import emit, say
from cartex.cli.signing import refusal_as_json
from cartex.core.text import count


@click.command("strip")
@click.argument("file", type=options.PATH)
@options.output
@options.as_json
def command(file: Path, output: Path, as_json: bool) -> None:
    """Write a cartridge without its SAVE rows, and prove that the signed ROM is unchanged."""
    with refusal_as_json(file, as_json):
        removed, digest = strip(file, output)
    if as_json:
        emit({"path": str(output), "ok": True, "removed": removed, "digest": digest})
    else:
        say(
            f"Wrote {output} without {count(removed, 'SAVE row')}. The ROM is {digest}, before and after."
        )
