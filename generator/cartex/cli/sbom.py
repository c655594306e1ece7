"""`cartex sbom`: write a CycloneDX bill of materials for a project's skills and plugins.

It reads `cartex.lock` and the skills folders. Unless --offline is given, it contacts Exchanges for
the releases that are not in the cache. It writes nothing to the project.
"""

import json
import os
import sys
from contextlib import closing
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.client.install.evidence import Evidence
from cartex.client.install.git_reader import GitReader
from cartex.client.inventory.sbom import bill_of_materials
from cartex.core.base.findings import Unreachable
from cartex.system import clock


@click.command("sbom")
@installing.folder_options
@installing.source_option
@click.option("--offline", is_flag=True, help="Use only the releases in the cache.")
@options.as_json
def command(
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    source: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Print the project's skills and plugins as CycloneDX 1.6 JSON.

    If something can't be read or checked, the document is marked incomplete, and it exits 1.
    """
    for folder in folders:
        if not os.path.isdir(folder):
            raise Unreachable(f"There is no folder {folder}.")
    with (
        installing.open_project(is_global=is_global, to_change=False) as project,
        installing.open_sources() as sources,
        closing(GitReader(offline=offline)) as git,
    ):
        document, failures = bill_of_materials(
            project,
            installing.chosen_folders(project, hosts, folders),
            Evidence(project, None if offline else sources, source, git),
            clock.stamp(),
        )
    click.echo(json.dumps(document, indent=None if as_json else 2))
    installing.show_failures(failures, as_json=False)
    if failures:
        sys.exit(1)
