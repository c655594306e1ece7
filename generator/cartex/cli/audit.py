import sys
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_json, print_notice, print_verdict, show_findings
from cartex.client.install.audit import audit
from cartex.client.install.project import Project


@click.command("audit")
@installing.folder_options
@installing.source_option
@click.option("--offline", is_flag=True, help="Check the files only, and ask no source.")
@options.trust
@options.as_json
def command(
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    source: str | None,
    offline: bool,
    trust: Path | None,
    as_json: bool,
) -> None:
    """Find installed files that changed, and versions since withdrawn or signed by a revoked key.

    It exits 1 if it finds any, for CI.
    """
    with Project.opened(is_global=is_global) as project, installing.open_sources() as sources:
        targets = installing.chosen_folders(project, hosts, folders)
        results = list(
            audit(
                project, targets, None if offline else sources, verification_context(trust), source
            )
        )
    for item in results:
        if as_json:
            print_json(item.to_json())
        else:
            scope = "" if item.source and not offline else ", its source not asked"
            print_verdict(
                item.ok,
                f"{item.publisher}/{item.id}@{item.version}",
                f"in {project.spelled(item.path)}{scope}",
            )
            show_findings(item.findings, indent="  ")
    if not results:
        print_notice("Nothing is installed here.")
    sys.exit(int(not all(item.ok for item in results)))
