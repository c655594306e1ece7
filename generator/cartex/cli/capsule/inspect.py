"""`cartex capsule inspect`: validate and describe files of OACS records, or capsule bundles.

OACS is a format for agents' context and memories, and `acs` is its own command line. This command
reads the given files and keys, prints, and writes nothing.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import report_on_each, show_report, verification_context
from cartex.cli.shared.output import print_line, print_verdict, show_findings
from cartex.cli.shared.tables import show_sections
from cartex.core.base.findings import CartexError
from cartex.core.base.messages import count
from cartex.core.oacs.records import TYPES
from cartex.core.oacs.records_report import RecordsReport, inspect_records, parse_hmac_key
from cartex.system.files import read_input


@click.command("inspect")
@options.files
@click.option(
    "--as",
    "as_type",
    type=click.Choice(sorted(TYPES)),
    metavar="TYPE",
    help="Validate every record against this OACS schema, such as context_capsule.",
)
@click.option(
    "--hmac-key",
    type=options.PATH,
    metavar="FILE",
    help="Check an export's HMAC with the store's unlocked.key.",
)
@click.option(
    "--actor",
    metavar="ID",
    help="Show which memories this actor may read, under the grants in the files.",
)
@options.trust
@options.signer
@options.as_json
def command(
    files: tuple[Path, ...],
    as_type: str | None,
    hmac_key: Path | None,
    actor: str | None,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Check and explain the records that `acs` printed, or a capsule bundle.

    A record may refer to records in any of the files that are given together.
    """
    key = parse_hmac_key(read_input(hmac_key)) if hmac_key else None
    contents: dict[Path, bytes] = {}
    failures: dict[Path, CartexError] = {}
    for path in dict.fromkeys(files):
        try:
            contents[path] = read_input(path)
        except CartexError as problem:
            failures[path] = problem
    context = verification_context(trust, signer)
    results = inspect_records(
        list(contents.values()), context, as_type=as_type, hmac_key=key, actor=actor
    )
    reports = dict(zip(contents, results, strict=True))

    def report_for(path: Path) -> RecordsReport:
        if path in failures:
            raise failures[path]
        return reports[path]

    def show(path: Path, report: RecordsReport) -> None:
        if report.bundle:
            show_report(path, report.bundle)
        else:
            print_verdict(report.ok, path, _summary(report))
        already_shown = report.bundle.findings if report.bundle else ()
        show_findings(
            (finding for finding in report.findings if finding not in already_shown), indent="  "
        )
        show_sections(report.sections())
        print_line()

    report_on_each(
        files,
        report_for,
        lambda findings: RecordsReport(ok=False, findings=findings),
        show,
        as_json,
    )


def _summary(report: RecordsReport) -> str:
    """Return how many records of its main type a file holds, as words."""
    number = sum(record.type == report.type for record in report.records)
    return count(number, report.type) if report.type else "no records"
