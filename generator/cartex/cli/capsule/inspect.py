from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import report_on_each, show_report, verification_context
from cartex.cli.shared.output import print_line, print_verdict, show_findings
from cartex.cli.shared.tables import show_sections
from cartex.core.base.findings import CartexError
from cartex.core.base.messages import count
from cartex.core.oacs.inspection import RecordsReport, inspect_records, parse_hmac_key
from cartex.core.oacs.records import TYPES
from cartex.system.files import read_input


@click.command("inspect")
@options.files
@click.option(
    "--as",
    "as_type",
    type=click.Choice(sorted(TYPES)),
    metavar="TYPE",
    help="Judge every record by this OACS schema, such as context_capsule.",
)
@click.option(
    "--hmac-key",
    type=options.PATH,
    metavar="FILE",
    help="Check an export's HMAC with the store's unlocked.key.",
)
@click.option(
    "--actor", metavar="ID", help="Show which memories this actor may read, under the grants given."
)
@options.trust
@options.signer
@options.as_json
def command(
    files: tuple[Path, ...],
    as_type: str | None,
    hmac_key: Path | None,
    actor: str | None,
    trust: Path | None,
    signer: Path | None,
    as_json: bool,
) -> None:
    """Check and explain whatever `acs` printed, or a bundle.

    Files given together resolve each other's references.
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
    found = inspect_records(
        list(contents.values()), context, as_type=as_type, hmac_key=key, actor=actor
    )
    reports = dict(zip(contents, found, strict=True))

    def judge(path: Path) -> RecordsReport:
        if path in failures:
            raise failures[path]
        return reports[path]

    def show(path: Path, report: RecordsReport) -> None:
        if report.bundle:
            show_report(path, report.bundle)
        else:
            print_verdict(report.ok, path, _what(report))
        show_findings(
            (f for f in report.findings if not report.bundle or f not in report.bundle.findings),
            indent="  ",
        )
        show_sections(report.sections())
        print_line()

    report_on_each(
        files, judge, lambda findings: RecordsReport(ok=False, findings=findings), show, as_json
    )


def _what(report: RecordsReport) -> str:
    same = sum(record.type == report.type for record in report.records)
    return count(same, report.type) if report.type else "no records"
