from datetime import timedelta
from pathlib import Path

import click

from cartex.builder.build import Issue, build, check_output
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import (
    print_json,
    print_line,
    print_notice,
    refusal_as_json,
    show_fields,
    show_findings,
)
from cartex.cli.shared.signing import lazy_signing_key, load_signing_key
from cartex.core.base import names
from cartex.core.base.findings import Finding
from cartex.core.base.messages import count
from cartex.registry.add import Bump, add_sources
from cartex.registry.layout import SOURCES, Registry
from cartex.registry.sources import Signing
from cartex.system import clock


@click.command("build")
@options.registry
@click.option(
    "--out",
    type=options.PATH,
    default="dist/exchange",
    show_default=True,
    metavar="DIR",
    help="Where to write the Exchange.",
)
@options.publisher
@options.bump
@options.key
@click.option(
    "--publisher-key",
    type=options.PATH,
    metavar="KEY.pem",
    help="Sign sources with this key, and only the root with --key.",
)
@click.option(
    "--sequence",
    type=BoundedInt(0, 2**53 - 1),
    metavar="N",
    help="The root's sequence.  [default: the time in seconds]",
)
@click.option(
    "--expires-in",
    type=BoundedInt(1, 36500),
    metavar="DAYS",
    help="Have clients refuse this build after so many days.",
)
@options.as_json
def command(
    registry: Path,
    out: Path,
    publisher: str | None,
    bump: Bump | None,
    key: Path | None,
    publisher_key: Path | None,
    sequence: int | None,
    expires_in: int | None,
    as_json: bool,
) -> None:
    """Add what is new under the registry's sources/, verify everything, and write the Exchange.

    If anything is wrong, every fault is listed and the previous output stays as it was. The
    sources that were sound stay added.
    """
    if publisher:
        names.require_name(names.NAMESPACE, publisher, "--publisher")
    source = Registry(registry)
    source.require_existing()
    with refusal_as_json(registry, as_json):
        check_output(source, out)
        signer, when = load_signing_key(key), clock.stamp()
        signing = Signing(
            lazy_signing_key(publisher_key) if publisher_key else lambda: signer, when, publisher
        )
        faults = _add_sources(source, signing, bump)
        lifetime = timedelta(days=expires_in) if expires_in else None
        built = build(source, out, Issue(signer, when, publisher, sequence, lifetime), faults)
    facts = {"digest": built.digest, "sequence": built.root.sequence, "keyid": signer.public.keyid}
    if as_json:
        print_json(
            {
                "path": str(out),
                "ok": True,
                "artifacts": built.artifacts,
                "files": built.files,
                "opened": built.opened,
                **facts,
            }
        )
    else:
        print_line(
            f"Built {out}: {count(built.artifacts, 'artifact')}, {count(built.files, 'file')}."
        )
        show_fields(dict(facts))


def _add_sources(registry: Registry, signing: Signing, bump: Bump | None) -> list[Finding]:
    faults: list[Finding] = []
    for outcome in add_sources(registry, registry.root / SOURCES, signing, bump):
        path = outcome.source.relative_to(registry.root).as_posix()
        findings = [finding.within(path) for finding in outcome.findings]
        if outcome.action == "refused":
            faults += findings
        else:
            show_findings(findings, err=True)
        if outcome.at and outcome.action == "added":
            print_notice(f"Added {outcome.at.kind} {outcome.at}")
    return faults
