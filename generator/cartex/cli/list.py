"""`cartex list`: list the installed cartridges (signed packages of skills) and their skills.

It reads `cartex.lock` and the records of installation in the skills folders. It uses no network.
"""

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
        cartridges = list(installed(project, installing.chosen_folders(project, hosts, folders)))
    if not cartridges:
        print_notice("Nothing is installed here.")
    if as_json:
        for cartridge in cartridges:
            print_json(cartridge.to_json())
        return
    rows = (
        (
            f"{cartridge.publisher}/{cartridge.id}@{cartridge.version}",
            project.spelled(cartridge.path),
            listing(cartridge.skills) or "(not installed)",
            cartridge.source or "(not in the lock)",
        )
        for cartridge in cartridges
    )
    show_sections(table("Installed", ("Cartridge", "Folder", "Skills", "From"), rows))
