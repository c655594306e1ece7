"""`cartex audit`: check that installed skills are unchanged, and not withdrawn or revoked.

It reads `cartex.lock` and the skills folders. Unless --offline is given, it contacts the Exchanges
that the skills came from, and updates what this device remembers about them.
"""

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
@click.option("--offline", is_flag=True, help="Check only the files, and contact no source.")
@options.trust
@options.as_json
def command(
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    source: str | None,
    offline: bool,
    trust: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Check installed skills for changed files, withdrawn versions and revoked signing keys.

    It exits 1 if it finds any, so it can be used in CI.
    """
    with Project.opened(is_global=is_global) as project, installing.open_sources() as sources:
        skills_folders = installing.chosen_folders(project, hosts, folders)
        results = list(
            audit(
                project,
                skills_folders,
                None if offline else sources,
                verification_context(trust),
                source,
            )
        )
    for result in results:
        if as_json:
            print_json(result.to_json())
        else:
            caveat = "" if result.source and not offline else ", not checked against its source"
            print_verdict(
                result.ok,
                f"{result.publisher}/{result.id}@{result.version}",
                f"in {project.spelled(result.path)}{caveat}",
            )
            show_findings(result.findings, indent="  ")
    if not results:
        print_notice("Nothing is installed here.")
    sys.exit(int(not all(result.ok for result in results)))
