"""`cartex list`: list the installed cartridges (signed packages of skills) and their skills.

It reads `cartex.lock` and the records of installation in the skills folders. It uses no network,
and writes nothing.
"""

from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_notice
from cartex.cli.shared.tables import show_sections
from cartex.client.install.listing import InstalledCartridge, installed
from cartex.core.artifacts.description import table
from cartex.core.base.messages import listing


@click.command("list")
@installing.folder_options
@options.as_json
def command(
    hosts: tuple[str, ...], folders: tuple[Path, ...], is_global: bool, as_json: bool
) -> None:
    """Show what is installed in this project."""
    with installing.open_project(is_global=is_global, to_change=False) as project:
        cartridges, failures = installed(
            project, installing.chosen_folders(project, hosts, folders)
        )
    if not cartridges and not failures:
        print_notice("Nothing is installed here.")
    if as_json:
        for cartridge in cartridges:
            print_json(cartridge.to_json())
    else:
        rows = (
            (
                str(cartridge.pin),
                project.shown(cartridge.path),
                _skills_cell(cartridge),
                cartridge.source or "(not in the lock)",
            )
            for cartridge in cartridges
        )
        show_sections(table("Installed", ("Cartridge", "Folder", "Skills", "From"), rows))
    installing.show_failures(failures, as_json=as_json)
    installing.exit_on_failure(failures, has_other_results=bool(cartridges))


def _skills_cell(cartridge: InstalledCartridge) -> str:
    if not cartridge.skills:
        return "(not installed)"
    return listing(cartridge.skills) + ("" if cartridge.confirmed else " (unconfirmed)")
