from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_notice
from cartex.cli.shared.tables import show_sections
from cartex.client.install.audit import installed
from cartex.client.install.project import Project
from cartex.core.artifacts.description import table
from cartex.core.base.messages import listing


@click.command("list")
@installing.folder_options
@options.as_json
def command(
    hosts: tuple[str, ...], folders: tuple[Path, ...], is_global: bool, as_json: bool
) -> None:
    """Show what is installed in this project."""
    with Project.opened(is_global=is_global) as project:
        found = list(installed(project, installing.chosen_folders(project, hosts, folders)))
    if not found:
        print_notice("Nothing is installed here.")
    if as_json:
        for item in found:
            print_json(item.to_json())
        return
    rows = (
        (
            f"{item.publisher}/{item.id}@{item.version}",
            project.spelled(item.path),
            listing(item.skills) or "(not installed)",
            item.source or "(not in the lock)",
        )
        for item in found
    )
    show_sections(table("Installed", ("Cartridge", "Folder", "Skills", "From"), rows))
