import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice, show_findings
from cartex.cli.shared.signing import lazy_signing_key
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.base.messages import count
from cartex.core.reports import plain
from cartex.registry.add import Bump, add_all, add_sources
from cartex.registry.commit import commit_additions
from cartex.registry.layout import SOURCES, Registry
from cartex.registry.sources import Signing, find_sources
from cartex.system import clock


@click.command("add")
@click.argument("paths", metavar="[PATH]...", nargs=-1, type=options.PATH)
@options.registry
@options.publisher
@options.bump
@options.key
@click.option("--commit", is_flag=True, help="Commit the new releases to git, if all went well.")
@options.as_json
def command(
    paths: tuple[Path, ...],
    registry: Path,
    publisher: str | None,
    bump: Bump | None,
    key: Path | None,
    commit: bool,
    as_json: bool,
) -> None:
    """File artifacts at their immutable paths. Unsigned sources are packed or signed first.

    Content that is already there is left alone. Changed content needs a new version. With no PATH,
    it takes the registry's own sources/.
    """
    target, sources = Registry(registry), []
    if [path.resolve() for path in paths] in ([], [(registry / SOURCES).resolve()]):
        target.require_existing()
        paths = ()
    for path in paths:
        if not path.exists():
            raise Unreachable(f"Can't read {path}: no such file or folder.")
        if not (found := list(find_sources(path))):
            raise Refused(error("nothing-to-pack", "It holds no skill and no artifact.", str(path)))
        sources += found
    refused = False
    signing = Signing(lazy_signing_key(key), clock.stamp(), publisher)
    outcomes = (
        add_all(target, sources, signing, bump)
        if paths
        else add_sources(target, registry / SOURCES, signing, bump)
    )
    for outcome in outcomes:
        refused |= outcome.action == "refused"
        show_findings(
            (finding.within(str(outcome.source)) for finding in outcome.findings), err=True
        )
        if as_json:
            result = {
                "path": str(outcome.source),
                "ok": outcome.action != "refused",
                "action": outcome.action,
            }
            print_json(
                result
                | plain(outcome.at or {})
                | {"digest": outcome.digest, "findings": plain(outcome.findings)}
            )
        elif outcome.at:
            print_line(f"{outcome.action.capitalize()} {outcome.at.kind} {outcome.at}")
    if commit and not refused and (committed := commit_additions(target)):
        print_notice(f"Committed {count(committed, 'release')}.")
    sys.exit(int(refused))
