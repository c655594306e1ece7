from pathlib import Path

import click

from cartex.cli.shared import options, placing
from cartex.cli.shared.output import emit, refusal_as_json, say, show_findings
from cartex.client.install.packages import uninstall
from cartex.client.install.project import Project


@click.command("uninstall")
@click.argument(
    "names",
    metavar="PUBLISHER/ID...",
    nargs=-1,
    required=True,
    shell_complete=placing.installed_names,
)
@placing.places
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
        owners, findings = uninstall(project, names, placing.folders_for(project, hosts, folders))
    show_findings(findings, err=True)
    for owner in owners:
        if as_json:
            emit(dict(zip(("publisher", "id"), owner.split("/", 1), strict=True), ok=True))
        else:
            say(f"Uninstalled {owner}")
