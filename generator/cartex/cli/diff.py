import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.diffs import show_diff
from cartex.cli.shared.output import print_json, print_line
from cartex.core import verify
from cartex.core.artifacts.base import Artifact
from cartex.core.reports import Report
from cartex.core.review.diff import compare
from cartex.system.context import device_context
from cartex.system.files import located, read_input


@click.command("diff")
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@click.option("--exit-code", is_flag=True, help="Exit 1 if the content differs.")
@options.as_json
def command(old: Path, new: Path, exit_code: bool, as_json: bool) -> None:
    """Show what changed between two versions of an artifact, new scripts, hosts and tools first."""
    (before, old_report), (after, new_report) = _open(old), _open(new)
    diff = compare(before, after)
    if as_json:
        print_json({"old": old_report.to_json(), "new": new_report.to_json(), **diff.to_json()})
    else:
        print_line(f"{_name(old, old_report)} -> {_name(new, new_report)}", bold=True)
        if old_report.keyid != new_report.keyid:
            print_line(
                f"The signer changed: {old_report.keyid or 'nobody'} -> {new_report.keyid or 'nobody'}",
                colour="yellow",
            )
        show_diff(diff)
    sys.exit(int(exit_code and bool(diff.changes)))


def _open(path: Path) -> tuple[Artifact, Report]:
    """A draft can be compared. A tampered file can't."""
    with located(path):
        return verify.load_or_draft(read_input(path), device_context())


def _name(path: Path, report: Report) -> str:
    return f"{report.publisher}/{report.id}@{report.version}" if report.ok else f"{path} (unsigned)"
