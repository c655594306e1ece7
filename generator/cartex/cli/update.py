"""`cartex update`: move installed cartridges (signed packages of skills) to newer versions.

It downloads from the sources that `cartex.lock` names, into this device's cache. Unless --dry-run
is given, it then rewrites the skills folders and the lock file.
"""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from cartex.cli.shared import incoming, installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.diffs import show_diff
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    refusal_as_json,
    show_findings,
)
from cartex.client.install.failures import as_warnings
from cartex.client.install.git_reader import GitReader
from cartex.client.install.operations.install_plan import carry_out
from cartex.client.install.operations.updates import Update, plan_updates
from cartex.client.sources.obtain import Obtainer
from cartex.core.artifacts.description import Fact
from cartex.core.base.messages import count


@click.command("update")
@click.argument(
    "names",
    metavar="[PUBLISHER/ID]...",
    nargs=-1,
    shell_complete=installing.complete_installed_name,
)
@incoming.preview_options
@installing.source_option
@installing.global_option
@installing.accept_key_option
@options.trust
@options.require
@options.as_json
def command(
    names: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    verbose: bool,
    source: str | None,
    is_global: bool,
    accept_key: bool,
    trust: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Update to the newest versions that the ranges in cartex.lock allow, and show what changes.

    Your own edits are kept. If the publisher changed a file that you edited, that cartridge is
    not updated. The others still are.
    """
    with (
        installing.open_project(is_global=is_global, to_change=not dry_run) as project,
        refusal_as_json(project.lock_path, as_json),
    ):
        with installing.open_sources() as sources, closing(GitReader()) as git:
            context = verification_context(trust, require=require)
            obtainer = Obtainer(sources, context, project.policies, accept_key)
            plan = plan_updates(project, obtainer, git, names, source)
        if not as_json:
            for update in (*plan.updates, *plan.blocked):
                _show_update(update, obtainer, verbose=verbose)
        if not (dry_run or yes or as_json):
            facts = (fact for update in plan.updates for fact in _new_facts(update))
            incoming.confirm_if_notable(facts, "Update")
        is_applied = plan.updates and not dry_run
        backups = carry_out(project, plan.install, obtainer) if is_applied else []
        show_findings(plan.install.findings + backups, err=True)
    if as_json:
        for update in plan.updates + (plan.blocked if dry_run else []):
            diff = update.diff and update.diff.to_json()
            change = {"previous": update.old.pin.version, "diff": diff, "applied": not dry_run}
            print_json(incoming.as_json(update.new) | change)
    failures, obstacles = plan.failures, plan.install.failures
    if dry_run:  # It has shown what would change, so what stands in the way is only a warning.
        show_findings(as_warnings(obstacles), err=True)
    else:
        failures = failures + obstacles
    installing.show_failures(failures, as_json=as_json)
    if plan.updates:
        verb = "Would update" if dry_run else "Updated"
        print_notice(f"{verb} {count(len(plan.updates), 'cartridge')}.")
    elif not failures and not obstacles:
        print_notice(f"All {count(plan.up_to_date, 'locked cartridge')} up to date.")
    installing.exit_on_failure(failures, has_other_results=bool(plan.updates or plan.up_to_date))


def _new_facts(update: Update) -> Sequence[Fact]:
    """Return the facts that the old version lacks, or all of them if it could not be read."""
    return update.diff.new_facts if update.diff else update.new.content.subject.facts()


def _show_update(update: Update, obtainer: Obtainer, *, verbose: bool) -> None:
    """Print the new version's signer and its diff, or its facts if there is no diff to show."""
    title = f"{update.old.pin} becomes {update.new.content.pin}"
    incoming.show_origin(title, update.new, obtainer, verbose=verbose)
    if update.diff:
        show_diff(update.diff)
    else:
        incoming.show_facts(_new_facts(update), in_full=True)
    print_line()
