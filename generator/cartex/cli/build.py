"""`cartex build`: build an Exchange, a signed static site, from a registry's releases.

It reads the signing keys, adds the registry's new sources to the registry as releases, and writes
the site to the folder --out. It uploads nothing.
"""

from datetime import timedelta
from pathlib import Path

import click

from cartex.builder.build import RootSettings, build, check_output
from cartex.builder.sequence import MAX_SEQUENCE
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
from cartex.cli.shared.registries import open_registry
from cartex.cli.shared.signing import lazy_signing_key, load_signing_key
from cartex.core.base import names
from cartex.core.base.findings import Finding
from cartex.core.base.messages import count
from cartex.core.reports import plain
from cartex.registry.adding.add import Bump, add_sources
from cartex.registry.adding.sources import SigningOptions
from cartex.registry.layout import SOURCES, Registry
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
    help="Sign sources with this key, and only the Exchange's root with --key.",
)
@click.option(
    "--sequence",
    type=BoundedInt(0, MAX_SEQUENCE),
    metavar="N",
    help="The build's sequence number, which must grow with each build.  "
    "[default: the time in seconds, or the last build's number plus one if that is higher]",
)
@click.option(
    "--expires-in",
    type=BoundedInt(1, 36500),
    metavar="DAYS",
    help="Have clients refuse this build after this many days.",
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
    """Add what is new in the registry's sources/, verify every release, and write the Exchange.

    If anything is wrong, every error is listed and the previous output stays as it was. The sources
    that had no error stay in the registry as releases.
    """
    if publisher:
        names.require_name(names.NAMESPACE, publisher, "--publisher")
    opened_registry = open_registry(registry)
    with refusal_as_json(registry, as_json):
        check_output(opened_registry, out)
        _ = opened_registry.policies  # An unreadable policy is one error, not one for each source.
        root_key, now = load_signing_key(key), clock.stamp()
        signing = SigningOptions(
            lazy_signing_key(publisher_key) if publisher_key else lambda: root_key, now, publisher
        )
        errors = _add_sources(opened_registry, signing, bump)
        lifetime = timedelta(days=expires_in) if expires_in else None
        if sequence is None and clock.is_fixed():  # A reproducible build can't depend on the last.
            sequence = int(now.timestamp())
        built = build(
            opened_registry, out, RootSettings(root_key, now, publisher, sequence, lifetime), errors
        )
    show_findings(built.findings, err=True)
    details = {
        "digest": built.digest,
        "sequence": built.root.sequence,
        "keyid": root_key.public.keyid,
    }
    if as_json:
        print_json(
            {
                "path": str(out),
                "ok": True,
                "artifacts": built.artifacts,
                "files": built.files,
                "opened": built.opened,
                "findings": plain(built.findings),
                **details,
            }
        )
    else:
        print_line(
            f"Built {out}: {count(built.artifacts, 'artifact')}, {count(built.files, 'file')}."
        )
        show_fields(dict(details))


def _add_sources(registry: Registry, signing: SigningOptions, bump: Bump | None) -> list[Finding]:
    """Add the releases that are new in `sources/`, and return the findings of those refused."""
    errors: list[Finding] = []
    for result in add_sources(registry, registry.root / SOURCES, signing, bump):
        path = result.source.relative_to(registry.root).as_posix()
        findings = [finding.within(path) for finding in result.findings]
        if result.action == "refused":
            errors += findings
        else:
            show_findings(findings, err=True)
        if result.coordinate and result.action == "added":
            print_notice(f"Added {result.coordinate.kind} {result.coordinate}")
    return errors
