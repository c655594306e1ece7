"""`cartex add`: add releases to a registry, the folder from which an Exchange is built.

It reads the given paths, or the registry's `sources/`, signs what is unsigned, and writes the
releases into the registry. With --commit it also makes a git commit.
"""

import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice, show_findings
from cartex.cli.shared.registries import open_registry
from cartex.cli.shared.signing import lazy_signing_key
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.base.messages import count
from cartex.core.reports import plain
from cartex.registry.adding.add import AddResult, Bump, Republishing, add_all, add_sources
from cartex.registry.adding.commit import commit_additions
from cartex.registry.adding.plugin_sources import marketplace_warnings
from cartex.registry.adding.resign import resign_all
from cartex.registry.adding.sources import SigningOptions, find_sources
from cartex.registry.layout import SOURCES
from cartex.system import clock


@click.command("add")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@options.registry
@options.publisher
@options.bump
@options.key
@click.option(
    "--resign",
    is_flag=True,
    help="Release again, under the current key and the next version, what a revoked key signed. "
    "A file that a stolen key signed is signed again only if you name it as a PATH.",
)
@click.option(
    "--republish-taken-down",
    is_flag=True,
    help="Release content even though it was taken down.",
)
@click.option(
    "--commit", is_flag=True, help="Commit the new releases to git, unless a source was refused."
)
@options.as_json
def command(
    paths: tuple[Path, ...],
    registry: Path,
    publisher: str | None,
    bump: Bump | None,
    key: Path | None,
    resign: bool,
    republish_taken_down: bool,
    commit: bool,
    as_json: bool,
) -> None:
    """Add artifacts to a registry as releases. Unsigned sources are packed or signed first.

    A release never changes, so content that is already there is left alone, and changed content
    needs a new version. With no PATH, it adds what is in the registry's own sources/ folder.
    """
    if [path.resolve() for path in paths] == [(registry / SOURCES).resolve()]:
        paths = ()
    sources = [source for path in paths for source in _sources_in(path)]
    target = open_registry(registry, may_create=bool(paths) and not resign)
    signing = SigningOptions(lazy_signing_key(key), clock.stamp(), publisher)
    named_files = frozenset(filter(Path.is_file, paths if resign else ()))
    republishing = Republishing(resign, named_files, republish_taken_down)
    if paths:
        results = add_all(target, sources, signing, bump, republishing=republishing)
    elif resign:
        results = resign_all(target, signing, bump, taken_down=republish_taken_down)
    else:
        results = add_sources(target, registry / SOURCES, signing, bump, republishing=republishing)
    actions = set()
    for result in results:
        actions.add(result.action)
        _show_result(result, as_json)
    if resign and not actions:
        print_notice("There is nothing to sign again for this key's publisher.")
    has_failed = "refused" in actions or (resign and actions == {"skipped"})
    if commit and not has_failed and (committed := commit_additions(target)):
        print_notice(f"Committed {count(committed, 'release')}.")
    sys.exit(1 if has_failed else 0)


def _sources_in(path: Path) -> list[Path]:
    """Return the skill folders and artifact files at `path`, and raise if there are none."""
    if not path.exists():
        raise Unreachable(f"Can't read {path}: no such file or folder.")
    show_findings(marketplace_warnings(path), err=True)
    if not (sources := list(find_sources(path))):
        raise Refused(error("nothing-to-pack", "It holds no skill and no artifact.", str(path)))
    return sources


def _show_result(result: AddResult, as_json: bool) -> None:
    show_findings((finding.within(str(result.source)) for finding in result.findings), err=True)
    if as_json:
        print_json(
            {
                "path": str(result.source),
                "ok": result.action != "refused",
                "action": result.action,
                **plain(result.coordinate or {}),
                "digest": result.digest,
                "findings": plain(result.findings),
            }
        )
    elif result.coordinate:
        print_line(f"{result.action.capitalize()} {result.coordinate.kind} {result.coordinate}")
