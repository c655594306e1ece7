from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.registry.create import create_registry
from cartex.registry.layout import CONFIG_FILE, SOURCES, Registry
from cartex.registry.pipelines import FILES, own_requirement, pipelines_for
from cartex.system.files import write_once


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="registry")
@click.option("--name", help="The Exchange's name.")
@click.option("--url", metavar="URL", help="Where it will be served.")
@options.publisher
@click.option("--ci", type=click.Choice(list(FILES)), help="Also write this service's pipelines.")
@click.option(
    "--cartex-from",
    metavar="REQUIREMENT",
    help="What the pipelines give pip to install Cartex, such as git+https://…@COMMIT.",
)
@options.as_json
def command(
    folder: Path,
    name: str | None,
    url: str | None,
    publisher: str | None,
    ci: str | None,
    cartex_from: str | None,
    as_json: bool,
) -> None:
    """Make a registry: a config file, and a sources/ folder for your skills.

    With --ci, a registry that is already there only gains the pipelines.
    """
    is_new = not (ci and (folder / CONFIG_FILE).exists()) or bool(name or url or publisher)
    requirement = cartex_from or own_requirement()
    pipelines = pipelines_for(Registry(folder), ci, requirement) if ci else {}
    config = create_registry(folder, name, url, publisher) if is_new else Registry(folder).config
    for path, data in pipelines.items():
        write_once(path, data)
    if as_json:
        print_json(
            {"path": str(folder), **config.to_json(), "pipelines": list(map(str, pipelines))}
        )
        return
    if is_new:
        print_line(
            f"Made a registry that publishes as {config.publisher}; {folder / CONFIG_FILE} has its settings."
        )
        print_line(
            f"Put skills in {folder / SOURCES}, then run `cartex build --registry {folder}`."
        )
    for path in pipelines:
        print_line(f"Wrote {path}")
    if pipelines:
        print_line("Put a private key from `cartex keygen` in the CI secret CARTEX_KEY.")
    if pipelines and not requirement:
        print_line(
            "Cartex is not on PyPI: set the CI variable CARTEX_REQUIREMENT to its git+https address."
        )
