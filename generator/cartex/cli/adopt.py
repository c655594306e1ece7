"""`cartex adopt`: put skills that Cartex didn't install in the lock file.

It reads the skills, and downloads releases to compare them with. It writes `cartex.lock`, the
receipts, and this device's cache and state. It never changes a skill's files.
"""

import os
import sys
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import (
    print_json,
    print_notice,
    print_verdict,
    refusal_as_json,
    show_fields,
    show_findings,
)
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.inventory.adopt import Adoption, adopt
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.base.specs import Spec


@click.command("adopt")
@click.argument("names", metavar="[PUBLISHER/ID]...", nargs=-1)
@installing.source_option
@installing.folder_options
@installing.accept_key_option
@click.option("--dry-run", is_flag=True, help="Say what would be adopted, and change nothing.")
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    names: tuple[str, ...],
    source: str | None,
    hosts: tuple[str, ...],
    folders: tuple[Path, ...],
    is_global: bool,
    accept_key: bool,
    dry_run: bool,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Lock each skill that Cartex didn't install, if it equals a published release.

    Its files are left as they are. For a skill that differs, it names the nearest release and what
    differs, and exits 1. Given names, it compares only with their releases.
    """
    if not hosts and not folders:
        raise UsageError("Say where to look: --host NAME, or --dir DIR.")
    for folder in folders:
        if not os.path.isdir(folder):
            raise Unreachable(f"There is no folder {folder}.")
    specs = [Spec.parse(name) for name in names]
    if any(spec.range for spec in specs):
        raise UsageError("Give no version. The skill's files decide which one it is.")
    context = verification_context(trust, signer, require)
    with (
        refusal_as_json(Path(LOCK_FILE), as_json),
        installing.open_project(is_global=is_global, to_change=not dry_run) as project,
        installing.open_sources() as sources,
    ):
        skills, failures, findings = adopt(
            project,
            Obtainer(sources, context, project.policies, accept_key),
            installing.chosen_folders(project, hosts, folders),
            source,
            [f"{spec.publisher}/{spec.id}" for spec in specs],
            dry_run=dry_run,
        )
    show_findings(findings, err=True)
    for skill in skills:
        if as_json:
            print_json(skill.to_json())
        else:
            _show(project.shown(skill.path), skill, dry_run=dry_run)
    installing.show_failures(failures, as_json=as_json)
    if not skills and not failures:
        print_notice("There is no skill here that Cartex didn't install.")
    if failures or not all(skill.ok for skill in skills):
        sys.exit(1)


def _show(path: str, skill: Adoption, *, dry_run: bool) -> None:
    verb = "would be adopted" if dry_run else "adopted"
    print_verdict(skill.ok, path, f"{verb} as {skill.release}" if skill.ok else "not adopted")
    origin = skill.origin and f"{skill.origin}, according to {skill.origin.installer}"
    show_fields({"signer": skill.ok and skill.keyid, "origin": origin})
    show_findings(skill.findings, indent="  ")
