"""`cartex where`: find the copies of a release in a tree of checkouts.

It reads lock files, receipts and skills. Unless --offline is given, it contacts Exchanges for the
releases that this device doesn't have. It writes nothing to any project.
"""

import os
import sys
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.client.inventory.where import FoundCopy, Wanted, where
from cartex.core.base.findings import Unreachable
from cartex.core.base.messages import count, listing

_STATES = {
    "intact": "as signed",
    "changed": "changed",
    "unchecked": "not checked, as its release was not found",
    "not-installed": "not installed",
}


@click.command("where")
@click.argument("name", metavar="NAME[@RANGE]")
@click.argument("tops", metavar="DIR...", type=options.PATH, nargs=-1, required=True)
@installing.source_option
@click.option("--offline", is_flag=True, help="Compare only with releases that this device has.")
@options.as_json
def command(
    name: str, tops: tuple[Path, ...], source: str | None, offline: bool, as_json: bool
) -> None:
    """Say which projects under DIR hold which version, and whether the files are as signed.

    NAME is PUBLISHER/ID, an id, a skill's name or a signer's keyid, and RANGE may be a git commit.
    It exits 0 if it found a copy and could read everything. Whatever it could not read is listed.
    """
    wanted = Wanted.parse(name)
    for top in tops:
        if not os.path.isdir(top):
            raise Unreachable(f"There is no folder {top} to search.")
    with installing.open_sources() as sources:
        copies, failures, project_count = where(wanted, tops, None if offline else sources, source)
    for copy in copies:
        if as_json:
            print_json(copy.to_json())
        else:
            print_line(_describe(copy))
    installing.show_failures(failures, as_json=as_json)
    holders = len({copy.project for copy in copies})
    unread = f" {count(len(failures), 'item')} could not be read." if failures else ""
    print_notice(f"Found {name} in {holders:,} of {count(project_count, 'project')}.{unread}")
    if failures or not copies:
        sys.exit(1)


def _describe(copy: FoundCopy) -> str:
    project, folder, here = Path(copy.project), Path(copy.path), Path.cwd()
    shown = project.relative_to(here) if project.is_relative_to(here) else project
    folder = folder.relative_to(project) if folder.is_relative_to(project) else folder
    if copy.version is None:
        return f"{shown}: {copy.skills[0]} in {folder}: version unknown, as only its name matches"
    state = _STATES[copy.files]
    if copy.keyid is None:
        state = "unsigned, as in its commit" if copy.files == "intact" else f"unsigned, {state}"
    notes = [f"{state} ({listing(copy.changed)})" if copy.changed else state]
    if copy.leftovers:
        notes.append(f"{listing(copy.leftovers)} not checked")
    if not copy.locked:
        notes.append("not in the lock file" if copy.managed else "unmanaged")
    if copy.upstream:
        notes.append(f"from {copy.upstream.repository} at {copy.upstream.commit[:12]}")
    version = copy.version if copy.keyid else copy.version[:12]
    return f"{shown}: {copy.publisher}/{copy.id}@{version} in {folder}: {', '.join(notes)}"
