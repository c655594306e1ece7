import sys
from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.output import emit, say, show_findings
from cartex.cli.signing import lazy_key
from cartex.core.findings import Refused, Unreachable, error
from cartex.core.reports import plain
from cartex.registry.add import Bump, add_all
from cartex.registry.layout import Registry
from cartex.registry.sources import Signing, find_sources
from cartex.system import clock


@click.command("add")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.registry
@options.publisher
@options.bump
@options.key
@options.as_json
def command(
    paths: tuple[Path, ...],
    registry: Path,
    publisher: str | None,
    bump: Bump | None,
    key: Path | None,
    as_json: bool,
) -> None:
    """File artifacts at their immutable paths. Unsigned sources are packed or signed first.

    Content that is already there is left alone. Changed content needs a new version.
    """
    sources = []
    for path in paths:
        if not path.exists():
            raise Unreachable(f"Can't read {path}: no such file or folder.")
        if not (found := list(find_sources(path))):
            raise Refused(error("nothing-to-pack", "It holds no skill and no artifact.", str(path)))
        sources += found
    refused = False
    signing = Signing(lazy_key(key), clock.stamp(), publisher)
    for outcome in add_all(Registry(registry), sources, signing, bump):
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
            emit(
                result
                | plain(outcome.at or {})
                | {"digest": outcome.digest, "findings": plain(outcome.findings)}
            )
        elif outcome.at:
            say(f"{outcome.action.capitalize()} {outcome.at.kind} {outcome.at}")
    sys.exit(int(refused))
