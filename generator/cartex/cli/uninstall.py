"""`cartex uninstall`: remove the skills that cartridges installed.

It deletes the files that Cartex wrote in the skills folders, and updates `cartex.lock`. It contacts
a source only if this device has never seen the installed release.
"""

from contextlib import closing
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.client.install.git_reader import GitReader
from cartex.client.install.operations.install_plan import carry_out
from cartex.client.install.operations.removal import plan_uninstall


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
    """Remove the skills of installed cartridges. Files that you edited or added are kept."""
    with (
        refusal_as_json(Path(names[0]), as_json),
        installing.open_project(is_global=is_global, to_change=True) as project,
        installing.open_sources() as sources,
        closing(GitReader()) as git,
    ):
        chosen = installing.chosen_folders(project, hosts, folders)
        plan = plan_uninstall(project, names, chosen, sources, git)
        show_findings(plan.findings + carry_out(project, plan, None), err=True)
    for name in plan.planned.changes:
        if as_json:
            publisher, identifier = name.split("/", 1)
            print_json({"publisher": publisher, "id": identifier, "ok": True})
        else:
            print_line(f"Uninstalled {name}")
    installing.show_failures(plan.failures, as_json=as_json)
    installing.exit_on_failure(plan.failures, has_other_results=bool(plan.planned.changes))
