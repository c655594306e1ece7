"""`cartex diff`: compare two artifact files. It reads them, prints, and writes nothing."""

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
    """Show what changed between two versions of an artifact.

    Scripts, network hosts and tools that are new are listed first.
    """
    old_artifact, old_report = _load(old)
    new_artifact, new_report = _load(new)
    diff = compare(old_artifact, new_artifact)
    if as_json:
        print_json({"old": old_report.to_json(), "new": new_report.to_json(), **diff.to_json()})
    else:
        print_line(
            f"{_display_name(old, old_report)} -> {_display_name(new, new_report)}", bold=True
        )
        if old_report.keyid != new_report.keyid:
            print_line(
                f"The signer changed: {old_report.keyid or 'nobody'} -> {new_report.keyid or 'nobody'}",
                colour="yellow",
            )
        show_diff(diff)
    sys.exit(int(exit_code and bool(diff.changes)))


def _load(path: Path) -> tuple[Artifact, Report]:
    """Read an artifact. An unsigned draft is accepted, but one that was tampered with is not."""
    with located(path):
        return verify.load_or_draft(read_input(path), device_context())


def _display_name(path: Path, report: Report) -> str:
    return f"{report.publisher}/{report.id}@{report.version}" if report.ok else f"{path} (unsigned)"
