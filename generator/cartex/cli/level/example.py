"""`cartex level example`: write a small benchmark, with a skill and a scripted agent for it."""

import random
from pathlib import Path

import click

from cartex.agent.level_run.example import example_files
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.system.files import already_there, write_new


@click.command("example")
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.as_json
def command(folder: Path, as_json: bool) -> None:
    """Write a toy benchmark with fresh tasks, a skill that helps with them, and a scripted agent."""
    files = {folder / path: data for path, data in example_files(random.SystemRandom()).items()}
    for path in files:
        if path.exists():
            raise already_there(path)
    for path, data in files.items():
        write_new(path, data)
        if as_json:
            print_json({"path": str(path), "ok": True})
        else:
            print_line(f"Wrote {path}")
