from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.client.install.packages import uninstall
from cartex.client.install.project import Project


@click.command("uninstall")
@click.argument(
    "names",
    metavar="PUBLISHER/ID...",
    nargs=-1,
    required=True,
    shell_complete=installing.complete_installed_name,
)
@installing.folder_options
@options.as_json
def command(
    names: tuple[str, ...],
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    as_json: bool,
) -> None:
    """Remove cartridges' skills. Files that you edited or added stay."""
    with refusal_as_json(Path(names[0]), as_json), Project.opened(is_global=is_global) as project:
        owners, findings = uninstall(
            project, names, installing.chosen_folders(project, hosts, folders)
        )
    show_findings(findings, err=True)
    for owner in owners:
        if as_json:
            print_json(dict(zip(("publisher", "id"), owner.split("/", 1), strict=True), ok=True))
        else:
            print_line(f"Uninstalled {owner}")
