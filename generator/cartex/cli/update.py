"""`cartex update`: move installed cartridges (signed packages of skills) to newer versions.

It downloads from the Exchanges that `cartex.lock` names, into this device's cache. Unless --dry-run
is given, it then rewrites the skills folders and the lock file.
"""

from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.diffs import show_diff
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    refusal_as_json,
    show_findings,
)
from cartex.cli.shared.tables import show_sections
from cartex.client.install.project import Project
from cartex.client.install.updates import Update, apply_updates, updates
from cartex.client.sources.obtain import Obtainer
from cartex.core.artifacts.description import fact_sections
from cartex.core.base.messages import count


@click.command("update")
@click.argument(
    "names",
    metavar="[PUBLISHER/ID]...",
    nargs=-1,
    shell_complete=installing.complete_installed_name,
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@installing.source_option
@installing.global_option
@installing.accept_key_option
@options.trust
@options.require
@options.as_json
def command(
    names: tuple[str, ...],
    dry_run: bool,
    source: str | None,
    is_global: bool,
    accept_key: bool,
    trust: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Update to the newest versions that the ranges in cartex.lock allow, and show what changes.

    Your own edits are kept. If the publisher changed a file that you edited, nothing is updated.
    """
    with (
        Project.opened(is_global=is_global) as project,
        refusal_as_json(project.lock_path, as_json),
    ):
        with installing.open_sources() as sources:
            obtainer = Obtainer(sources, verification_context(trust, require=require), accept_key)
            available = list(updates(project, obtainer, names, source))
        if not as_json:
            for update in available:
                _show_update(update)
        if available and not dry_run:
            show_findings(apply_updates(project, obtainer, available), err=True)
    if as_json:
        for update in available:
            change = {"previous": update.old.version, "diff": update.diff and update.diff.to_json()}
            print_json(
                installing.obtained_json(update.obtained) | change | {"applied": not dry_run}
            )
    if available:
        print_notice(
            f"{'Would update' if dry_run else 'Updated'} {count(len(available), 'cartridge')}."
        )
    else:
        print_notice(f"All {count(len(project.entries), 'locked cartridge')} up to date.")


def _show_update(update: Update) -> None:
    """Print the new version's signer and its diff, or its facts if there is no diff to show."""
    installing.show_obtained(f"{update.old.coordinate} becomes", update.obtained)
    if update.diff:
        show_diff(update.diff)
    else:
        show_sections(fact_sections("What's inside", update.obtained.verified.artifact.facts()))
    print_line()
