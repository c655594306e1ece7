"""`cartex capsule render`: print a capsule as Markdown for a model's prompt.

A capsule is context that one agent hands to another, in the OACS format. The command reads the
given files and the key, and writes only to standard output and standard error.
"""

from pathlib import Path

import click

from cartex.author.handover import read_with_key
from cartex.cli.shared import options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_json, refusal_as_json, show_findings
from cartex.core.oacs.prompt import render_records
from cartex.core.reports import plain


@click.command("render")
@options.files
@options.capsule_id
@click.option(
    "--key",
    type=options.PATH,
    metavar="RECIPIENT.pem",
    help="Decrypt an encrypted bundle with this Cartex, age or OpenSSH private key.",
)
@options.trust
@options.signer
@options.as_json
def command(
    files: tuple[Path, ...],
    capsule_id: str | None,
    key: Path | None,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Print a bundle, or a capsule with its records, as Markdown for a model's prompt."""
    context = verification_context(trust, signer)
    with refusal_as_json(files[0], as_json):
        records = read_with_key(files, context, key)
        text, findings = render_records(records, context.now, capsule_id)
    show_findings(findings, err=True)
    if as_json:
        print_json({"prompt": text, "findings": plain(findings)})
    else:
        click.echo(text.encode(), nl=False)  # As UTF-8, whatever the console's encoding is.
