import os
import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.registry.add import Bump
from cartex.registry.gate import gate
from cartex.registry.layout import Registry
from cartex.registry.review import annotation, summary
from cartex.system.git import Git


@click.command("gate")
@click.option(
    "--base", required=True, metavar="REF", help="The git branch or commit to merge into."
)
@options.registry
@options.bump
@click.option(
    "--annotations/--no-annotations",
    envvar="GITHUB_ACTIONS",
    help="Print GitHub's annotations.  [default: in GitHub Actions]",
)
@options.as_json
def command(base: str, registry: Path, bump: Bump | None, annotations: bool, as_json: bool) -> None:
    """Check the working tree as a pull request, and print what a reviewer must look at.

    Keys and settings are read from the base, so a proposal can't approve itself.
    """
    source = Registry(registry)
    source.require_existing()
    report = gate(source, base, bump)
    if as_json:
        print_json({"path": str(registry), **report.to_json()})
    else:
        folder = registry.resolve().relative_to((Git(registry).top() or registry).resolve())
        for finding in report.findings if annotations else ():
            print_line(annotation(finding, folder.as_posix()))
        click.echo(summary(report), nl=False)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8") as file:
            file.write(summary(report))
    sys.exit(int(not report.ok))
