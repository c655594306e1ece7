"""`cartex install`: verify cartridges (signed packages of skills) and install their skills.

It reads cartridge files or downloads them from an Exchange. It writes to the chosen skills folders,
to the project's `cartex.lock`, and to this device's cache and state.
"""

import os
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.cli.shared.tables import show_sections
from cartex.client.install.loading import folder_names, loading_warnings
from cartex.client.install.packages import Placed, install_files, install_named, restore
from cartex.client.sources.obtain import Obtainer
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import fact_sections
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count, listing, quoted
from cartex.core.base.specs import Spec
from cartex.core.reports import plain


@click.command("install")
@click.argument("requested", metavar="[FILE | PUBLISHER/ID[@RANGE]]...", nargs=-1)
@installing.source_option
@installing.folder_options
@installing.accept_key_option
@click.option(
    "--offline",
    is_flag=True,
    help="Install what cartex.lock lists from the cache, without the network.",
)
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    requested: tuple[str, ...],
    source: str | None,
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    accept_key: bool,
    offline: bool,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Verify cartridges, and install their skills exactly as their authors packed them.

    A cartridge that is installed by name is recorded in cartex.lock. With no argument, it installs
    what cartex.lock lists. If one cartridge fails, the others are still installed.
    """
    files = [] if source else [Path(argument) for argument in requested if _is_file(argument)]
    if files and len(files) != len(requested):
        raise UsageError("Install files and names in separate runs.")
    if offline and requested and not files:
        raise UsageError("--offline restores cartex.lock, and takes no name.")
    context = verification_context(trust, signer, require)
    with (
        refusal_as_json(Path(requested[0] if requested else "cartex.lock"), as_json),
        installing.open_project(is_global=is_global, to_change=True) as project,
        installing.open_sources() as sources,
    ):
        skills_folders = installing.chosen_folders(project, hosts, folders)
        obtainer = Obtainer(sources, context, project.policies, accept_key)
        if files:
            result = install_files(project, files, skills_folders, obtainer)
        elif requested:
            result = install_named(
                project, obtainer, map(Spec.parse, requested), source, skills_folders
            )
        else:
            result = restore(project, obtainer, source, skills_folders, offline=offline)
    show_findings(result.findings, err=True)
    for installation in result.cartridges:
        _show_installed(installation, is_brief=not requested, as_json=as_json)
    installing.show_failures(result.failures, as_json=as_json)
    installing.exit_on_failure(result.failures, has_other_results=bool(result.cartridges))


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


def _show_installed(installation: Placed, *, is_brief: bool, as_json: bool) -> None:
    """Print what was installed and where. Unless `is_brief`, also print its signer and facts."""
    obtained = installation.obtained
    cartridge = obtained.verified.artifact
    assert isinstance(cartridge, Cartridge)
    skill_names = folder_names(cartridge.skills)
    warnings = {
        name: loading_warnings(skill, name)
        for name, skill in zip(skill_names, cartridge.skills, strict=True)
    }
    folders = list(map(str, installation.folders))
    if as_json:
        details = {"skills": skill_names, "folders": folders, "facts": plain(cartridge.facts())}
        if cartridge.plugin:
            details["plugin"] = cartridge.plugin.name
        report = {"path": installation.origin} | installing.obtained_json(obtained) | details
        report["findings"] += plain([item for items in warnings.values() for item in items])
        print_json(report)
        return
    if is_brief:
        show_findings(obtained.findings, err=True)
    else:
        installing.show_obtained(installation.origin, obtained)
        show_sections(fact_sections("What's inside", cartridge.facts()))
    if cartridge.plugin:
        places = listing(f"{folder}/{cartridge.plugin.name}" for folder in folders)
        print_line(f"Installed the plugin {obtained.verified.coordinate} in {places}")
        return
    skills = f"{count(len(skill_names), 'skill')} of {obtained.verified.coordinate}"
    names = [f"{name} (a host may not load it)" if warnings[name] else name for name in skill_names]
    print_line(f"Installed {skills} in {listing(folders)}: {listing(names)}")
