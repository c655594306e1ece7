"""`cartex upstream add`: list a git repository in a registry, and fetch its skills and plugins."""

import os
import sys
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import refusal_as_json
from cartex.cli.shared.registries import open_registry
from cartex.cli.upstream.shared import report_on_syncs
from cartex.core.base.findings import Refused, UsageError
from cartex.registry.create import create_registry
from cartex.registry.upstreams.listing import Upstream, require_upstream_name
from cartex.registry.upstreams.sync import add_upstream
from cartex.system.certificates import public_pem
from cartex.system.files import located, read_input
from cartex.system.git_remote import open_remote


@click.command("add")
@click.argument("name")
@click.argument("url", metavar="GIT-URL")
@options.registry
@click.option(
    "--ref",
    metavar="REF",
    help="The branch, tag or full commit hash to follow.  [default: the default branch]",
)
@click.option(
    "--include",
    metavar="GLOB",
    multiple=True,
    help="Take only the folders that match, and those inside them. It can be repeated.",
)
@click.option(
    "--exclude",
    metavar="GLOB",
    multiple=True,
    help="Leave out the folders that match, and those inside them. It can be repeated.",
)
@click.option(
    "--certificate",
    type=options.PATH,
    metavar="ROOT.pem",
    help="Take only folders with an OpenSSF model signature that leads to this root.",
)
@options.as_json
def command(
    name: str,
    url: str,
    registry: Path,
    ref: str | None,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    certificate: Path | None,
    as_json: bool,
) -> None:
    """List a git repository and fetch it, so that `build --bump` publishes its skills and plugins.

    GIT-URL is anything that git can fetch, with your own git credentials. A skill that is refused
    doesn't stop the others.
    """
    require_upstream_name(name)
    try:
        with located(certificate or ""):
            roots = public_pem(read_input(certificate)) if certificate else None
        upstream = Upstream.read(
            {
                "url": os.path.abspath(url) if os.path.exists(url) else url,
                "ref": ref,
                "include": list(include),
                "exclude": list(exclude),
                "certificate": roots,
            }
        )
    except Refused as refusal:
        raise UsageError(str(refusal)) from None
    target = open_registry(registry, may_create=True)
    if not target.is_started():
        with open_remote(upstream.url) as remote:
            remote.fetch(upstream.ref)  # A mistyped URL must not leave a new registry behind.
        create_registry(registry, None, None, None)
    with refusal_as_json(registry, as_json):
        report = add_upstream(target, name, upstream)
    sys.exit(report_on_syncs([report], as_json))
