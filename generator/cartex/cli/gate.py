"""`cartex gate`: check a pull request to a registry before it is merged.

It runs git, and tries the change in a temporary folder, so the registry is not changed. The report
is printed, and is also appended to the file that GITHUB_STEP_SUMMARY names, if set.
"""

import os
import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_json, print_line
from cartex.gate.check import gate
from cartex.gate.summary import annotation, job_summary, summary
from cartex.registry.adding.add import Bump
from cartex.registry.layout import Registry
from cartex.system.git import Git


@click.command("gate")
@click.option(
    "--base", required=True, metavar="REF", help="The git branch or commit to merge into."
)
@options.registry
@options.bump
@click.option(
    "--pipeline-key",
    type=options.PATH,
    metavar="KEY.pub",
    help="The key that the pipeline signs with.  [default: the last that signed a source]",
)
@click.option(
    "--annotations/--no-annotations",
    envvar="GITHUB_ACTIONS",
    help="Print findings as GitHub annotations.  [default: on in GitHub Actions]",
)
@options.as_json
def command(
    base: str,
    registry: Path,
    bump: Bump | None,
    pipeline_key: Path | None,
    annotations: bool,
    as_json: bool,
) -> None:
    """Check the working tree as a pull request, and print what merging it would change.

    It tries the merge and the build in a temporary folder, and compares the result with the base's.
    It judges by the keys and settings of the --base commit, so a pull request can't approve itself.
    """
    opened_registry = Registry(registry)
    opened_registry.require_existing()
    keyid = read_public_key(pipeline_key).keyid if pipeline_key else None
    report = gate(opened_registry, base, bump, keyid)
    if as_json:
        print_json({"path": str(registry), **report.to_json()})
    else:
        repository_root = (Git(registry).repository_root() or registry).resolve()
        folder = registry.resolve().relative_to(repository_root)
        if annotations:
            for finding in report.findings:
                print_line(annotation(finding, folder.as_posix()))
        click.echo(summary(report), nl=False)
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary_path, "a", encoding="utf-8") as file:
            file.write(job_summary(report))
    sys.exit(int(not report.ok))
