"""`cartex install`: verify cartridges (signed packages of skills) and install their skills.

It reads cartridge files, or downloads from an Exchange or a git repository. Unless --dry-run is
given, it writes to the chosen skills folders and to the project's `cartex.lock`. It also writes to
this device's cache and state.
"""

import os
from contextlib import closing
from pathlib import Path

import click

from cartex.cli.shared import incoming, installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    refusal_as_json,
    show_findings,
)
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.operations.git_install import GitRequest, plan_from_git
from cartex.client.install.operations.install_plan import Incoming, InstallPlan, carry_out
from cartex.client.install.operations.packages import plan_files, plan_named
from cartex.client.install.operations.restoring import plan_restore
from cartex.client.install.project import Project
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count, listing, quoted
from cartex.core.base.specs import Spec
from cartex.core.reports import plain
from cartex.system.git_remote import without_login


@click.command("install")
@click.argument("requested", metavar="[FILE | PUBLISHER/ID[@RANGE]]...", nargs=-1)
@installing.source_option
@click.option("--git", "url", metavar="URL", help="Install unsigned skills from this repository.")
@click.option("--ref", metavar="REF", help="With --git: a branch, a tag or a commit's full hash.")
@click.option(
    "--skill",
    "skills",
    multiple=True,
    metavar="NAME",
    help="With --git: the name or path of a skill or plugin. The default is every skill.",
)
@installing.folder_options
@installing.accept_key_option
@click.option(
    "--offline",
    is_flag=True,
    help="Install what cartex.lock lists from the cache, without the network.",
)
@incoming.preview_options
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    requested: tuple[str, ...],
    source: str | None,
    url: str | None,
    ref: str | None,
    skills: tuple[str, ...],
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    accept_key: bool,
    offline: bool,
    dry_run: bool,
    yes: bool,
    verbose: bool,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Verify skills and plugins, and install them exactly as their authors packed them.

    What you install by name or from git is recorded in cartex.lock. With no argument, it installs
    what cartex.lock lists. If one cartridge fails, the others are still installed.
    """
    files = [] if source else [Path(argument) for argument in requested if _is_file(argument)]
    if files and len(files) != len(requested):
        raise UsageError("Install files and names in separate runs.")
    if offline and requested and not files:
        raise UsageError("--offline restores cartex.lock, and takes no name.")
    if url is None and (ref or skills):
        raise UsageError("--ref and --skill need --git URL.")
    if url is not None and (requested or source or offline):
        raise UsageError("--git takes no file, name, --from or --offline. Choose with --skill.")
    context, is_restore = (
        verification_context(trust, signer, require),
        not requested and url is None,
    )
    subject = requested[0] if requested else without_login(url or LOCK_FILE)
    with (
        refusal_as_json(subject, as_json),
        installing.open_project(is_global=is_global, to_change=not dry_run) as project,
    ):
        with installing.open_sources() as sources, closing(GitReader(offline=offline)) as git:
            chosen = installing.chosen_folders(project, hosts, folders)
            obtainer = Obtainer(sources, context, project.policies, accept_key)
            if url is not None:
                plan = plan_from_git(project, obtainer, git, GitRequest(url, ref, skills), chosen)
            elif files:
                plan = plan_files(project, obtainer, files, chosen)
            elif requested:
                plan = plan_named(project, obtainer, map(Spec.parse, requested), source, chosen)
            else:
                plan = plan_restore(project, obtainer, git, source, chosen, offline=offline)
        plan.failures += project.interruptions()
        if not as_json:
            _preview(plan, obtainer, is_restore=is_restore, dry_run=dry_run, verbose=verbose)
        if not (dry_run or yes or as_json or is_restore):
            facts = (f for item in plan.incoming.values() for f in item.content.subject.facts())
            incoming.confirm_if_notable(facts, "Install")
        backups = [] if dry_run else carry_out(project, plan, obtainer)
    show_findings(plan.findings + backups, err=True)
    for folder, owner in plan.dropped:
        verb = "Would remove" if dry_run else "Removed"
        print_notice(f"{verb} {owner} from {project.shown(folder)}, as it has left {LOCK_FILE}.")
    for item in plan.incoming.values():
        if as_json:
            _print_as_json(item, dry_run=dry_run)
        else:
            print_line(f"{'Would install' if dry_run else 'Installed'} {_summary(item, project)}")
    if plan.incoming and not (dry_run or as_json or is_restore):
        is_shared = not files and not is_global
        advice = f" Commit {LOCK_FILE}, so that others get the same files." * is_shared
        print_line(f"Start a new session of your agent to use what you installed.{advice}")
    installing.show_failures(plan.failures, as_json=as_json)
    installing.exit_on_failure(plan.failures, has_other_results=bool(plan.incoming))


def _is_file(argument: str) -> bool:
    """Return True for a file and False for an artifact's name. Raise `UsageError` for neither."""
    if os.path.isfile(argument) or argument.lower().endswith(".acx"):
        return True
    if Spec.fits(argument):
        return False
    if os.path.isdir(argument):
        raise UsageError(
            f"{argument} is a folder. `cartex pack` makes a cartridge of skills; "
            "to install from an Exchange, write PUBLISHER/ID --from FOLDER."
        )
    if not os.path.exists(argument):
        raise UsageError(
            f"{quoted(argument, 200)} is neither a file nor PUBLISHER/ID[@RANGE]. `cartex search` finds names."
        )
    return True  # It exists, but is neither a regular file nor a folder: a pipe, for example.


def _preview(
    plan: InstallPlan, obtainer: Obtainer, *, is_restore: bool, dry_run: bool, verbose: bool
) -> None:
    """Print who signed each item and what is inside it. A plain restore prints only warnings."""
    for item in plan.incoming.values():
        if is_restore and not (dry_run or verbose):
            incoming.show_warnings(item)
        else:
            incoming.show_origin(str(item.content.pin), item, obtainer, verbose=verbose)
            incoming.show_facts(item.content.subject.facts(), in_full=dry_run or verbose)


def _summary(item: Incoming, project: Project) -> str:
    """Return what is installed and where, as the end of a sentence."""
    content, folders = item.content, [project.shown(folder) for folder in item.folders]
    if content.is_plugin:
        places = (f"{folder}/{name}" for folder in folders for name in content.receipts)
        return f"the plugin {content.pin} in {listing(places)}"
    doubtful = {warning.where for warning in content.warnings}
    names = (name + " (a host may not load it)" * (name in doubtful) for name in content.skills)
    skills = count(len(content.skills), "skill")
    return f"{skills} of {content.pin} in {listing(folders)}: {listing(names)}"


def _print_as_json(item: Incoming, *, dry_run: bool) -> None:
    content = item.content
    report = {"path": item.origin} | incoming.as_json(item)
    report["findings"] += plain(content.warnings)
    report |= {"skills": content.skills, "folders": list(map(str, item.folders))}
    report |= {"facts": plain(list(content.subject.facts())), "applied": not dry_run}
    if content.is_plugin:
        (report["plugin"],) = content.receipts
    print_json(report)
