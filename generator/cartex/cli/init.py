from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.output import emit, say
from cartex.registry.create import create_registry
from cartex.registry.layout import CONFIG_FILE, SOURCES


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="registry")
@click.option("--name", help="The Exchange's name.")
@click.option("--url", help="Where it will be served.")
@options.publisher
@options.as_json
def command(
    folder: Path, name: str | None, url: str | None, publisher: str | None, as_json: bool
) -> None:
    """Make a registry: a config file, and a sources/ folder for your skills."""
    config = create_registry(folder, name, url, publisher)
    if as_json:
        emit({"path": str(folder), **config.to_json()})
    else:
        say(
            f"Made a registry that publishes as {config.publisher}; {folder / CONFIG_FILE} has its settings."
        )
        say(f"Put skills in {folder / SOURCES}, then run `cartex build --registry {folder}`.")
