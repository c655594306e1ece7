"""`cartex capsule import`: load a signed bundle of context into the user's OACS store.

It reads and verifies the bundle, and then runs `acs`, OACS's own command line, which writes to the
store. The module's name ends in an underscore because `import` is a Python keyword.
"""

from pathlib import Path

import click

from cartex.agent.acs import Acs
from cartex.agent.capsule_import import import_bundle
from cartex.cli.shared import options
from cartex.cli.shared.checking import show_report, verification_context
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.core import verify
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.base.findings import Refused, error
from cartex.core.reports import plain
from cartex.system.files import located, read_input


@click.command("import")
@click.argument("file", metavar="BUNDLE", type=options.PATH)
@click.option(
    "--db", metavar="PATH", help="The store, as `acs --db` takes it.  [default: acs finds it]"
)
@click.option("--actor", metavar="ID", help="Act as this actor in the store.")
@click.option(
    "--acs",
    "program",
    metavar="PROGRAM",
    help="The acs program to run.  [default: the one on PATH]",
)
@options.trust
@options.signer
@options.require
@options.as_json
def command(
    file: Path,
    db: str | None,
    actor: str | None,
    program: str | None,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
    as_json: bool,
) -> None:
    """Verify a capsule bundle, and load it into your OACS store by running `acs`."""
    context = verification_context(trust, signer, require)
    with refusal_as_json(file, as_json), located(file):
        verified = verify.load(read_input(file), context)
        if not isinstance(verified.artifact, CapsuleBundle):
            raise Refused(
                error("kind-unknown", f"This is a {verified.report.kind}, not a capsule bundle.")
            )
        imported = import_bundle(verified.artifact, Acs.find(program, db, actor), context.now)
    show_findings(imported.findings, err=True)
    if as_json:
        print_json({"path": str(file), "ok": True, **plain(imported)})
    else:
        show_report(file, verified.report)
        print_line(f"The capsule is {imported.capsule_id} in your store.")
