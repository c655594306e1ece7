"""`cartex init`: create a registry, the folder from which an Exchange is built.

It writes the registry's config file and `sources/` folder, and with --ci the pipeline files of a CI
service.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.registry.create import create_registry
from cartex.registry.layout import CONFIG_FILE, SOURCES, Registry
from cartex.registry.pipelines import FILES, PUSH_SECRET, own_requirement, pipelines_for
from cartex.system.files import write_once


@click.command("init")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="registry")
@click.option("--name", help="The Exchange's name.")
@click.option("--url", metavar="URL", help="The URL at which the Exchange will be served.")
@options.publisher
@click.option(
    "--ci",
    type=click.Choice(list(FILES)),
    help="Also write the pipeline files for this CI service.",
)
@click.option(
    "--cartex-from",
    metavar="REQUIREMENT",
    help="The pip requirement by which the pipelines install Cartex, such as git+https://…@COMMIT.",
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
    """Create a registry, with a config file and a sources/ folder for your skills.

    If the registry already exists, --ci adds only the pipeline files.
    """
    only_adds_pipelines = ci and (folder / CONFIG_FILE).exists() and not (name or url or publisher)
    is_new = not only_adds_pipelines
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
    if ci:
        print_line("Put a private key from `cartex keygen` in the CI secret CARTEX_KEY.")
        print_line(f"If the branch is protected, the pipeline also needs {PUSH_SECRET[ci]}.")
    if ci and not config.url:
        print_line(
            f"Set url in {folder / CONFIG_FILE} to the site's address. The pipeline doesn't set it, "
            "and without it there is no marketplace for Claude Code or Codex."
        )
    if pipelines and not requirement:
        print_line(
            "Cartex is not on PyPI: set the CI variable CARTEX_REQUIREMENT to its git+https address."
        )
