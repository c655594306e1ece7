import os
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.cli.shared.tables import show_sections
from cartex.client.install.packages import Placed, install_files, install_named, restore
from cartex.client.install.project import Project
from cartex.client.sources.obtain import Obtainer
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import fact_sections
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count, listing, quoted
from cartex.core.base.specs import Spec
from cartex.core.reports import plain


@click.command("install")
@click.argument("wanted", metavar="[FILE | PUBLISHER/ID[@RANGE]]...", nargs=-1)
@installing.source_option
@installing.folder_options
@installing.accept_key_option
@click.option("--offline", is_flag=True, help="Restore cartex.lock from the cache alone.")
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    wanted: tuple[str, ...],
    source: str | None,
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    accept_key: bool,
    offline: bool,
    trust: Path | None,
    signer: Path | None,
    require: str | None,
    as_json: bool,
) -> None:
    """Verify cartridges, then write their skills exactly as their authors had them.

    What is installed by name is pinned in cartex.lock. With no argument, that file is restored.
    """
    files = [] if source else [Path(item) for item in wanted if _is_file(item)]
    if files and len(files) != len(wanted):
        raise UsageError("Install files and names in separate runs.")
    if offline and wanted and not files:
        raise UsageError("--offline restores cartex.lock, and takes no name.")
    context = verification_context(trust, signer, require)
    with (
        refusal_as_json(Path(wanted[0] if wanted else "cartex.lock"), as_json),
        Project.opened(is_global=is_global) as project,
        installing.open_sources() as sources,
    ):
        targets = installing.chosen_folders(project, hosts, folders)
        obtainer = Obtainer(sources, context, accept_key)
        if files:
            placed, findings = install_files(project, files, targets, context)
        elif wanted:
            placed, findings = install_named(
                project, obtainer, map(Spec.parse, wanted), source, targets
            )
        else:
            placed, findings = restore(project, obtainer, source, targets, offline=offline)
    show_findings(findings, err=True)
    for item in placed:
        _show(item, is_brief=not wanted, as_json=as_json)


def _is_file(item: str) -> bool:
    if os.path.isfile(item) or item.lower().endswith(".acx"):
        return True
    if Spec.fits(item):
        return False
    if os.path.isdir(item):
        raise UsageError(
            f"{item} is a folder. `cartex pack` makes a cartridge of skills; "
            "to install from an Exchange, write PUBLISHER/ID --from FOLDER."
        )
    if not os.path.exists(item):
        raise UsageError(
            f"{quoted(item, 200)} is neither a file nor PUBLISHER/ID[@RANGE]. `cartex search` finds names."
        )
    return True  # A pipe.


def _show(item: Placed, *, is_brief: bool, as_json: bool) -> None:
    got, cartridge = item.obtained, item.obtained.verified.artifact
    assert isinstance(cartridge, Cartridge)
    names, folders = [skill.name for skill in cartridge.skills], list(map(str, item.folders))
    if as_json:
        details = {"skills": names, "folders": folders, "facts": plain(cartridge.facts())}
        print_json({"path": item.origin} | installing.obtained_json(got) | details)
        return
    if is_brief:
        show_findings(got.findings, err=True)
    else:
        installing.show_obtained(item.origin, got)
        show_sections(fact_sections("What's inside", cartridge.facts()))
    skills = f"{count(len(names), 'skill')} of {got.verified.coordinate}"
    print_line(f"Installed {skills} in {listing(folders)}: {listing(names)}")
