"""`cartex lint`: check that artifacts, unsigned drafts or skill folders can be published.

It reads the given paths and writes nothing. It never reads the user's signing key.
"""

from pathlib import Path

import click

from cartex.author.keys import PrivateKey
from cartex.cli.shared import options
from cartex.cli.shared.checking import report_on_each
from cartex.cli.shared.output import print_verdict, show_findings
from cartex.core.artifacts.reading import read_artifact
from cartex.core.review.lint import LintReport, lint
from cartex.registry.adding.sources import SigningOptions, find_sources, pack_source
from cartex.system import clock
from cartex.system.context import device_context
from cartex.system.files import read_input


@click.command("lint")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.as_json
def command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Check that artifacts, drafts or source folders are fit to publish. Nothing is written."""
    context = device_context()

    def check(path: Path) -> LintReport:
        if not path.is_dir():
            return lint(read_input(path), context)
        # A folder is packed in memory and signed with a throwaway key, to see what would fail.
        trial_signing = SigningOptions(PrivateKey, clock.now(), default_publisher="org.example")
        packed = pack_source(path, trial_signing, context)
        kind = read_artifact(packed.data).kind.name
        return LintReport(ok=True, kind=kind, findings=packed.findings)

    sources = [source for path in paths for source in list(find_sources(path)) or [path]]
    report_on_each(
        sources,
        check,
        lambda findings: LintReport(ok=False, kind=None, findings=findings),
        _show_lint_report,
        as_json,
    )


def _show_lint_report(path: Path, report: LintReport) -> None:
    print_verdict(report.ok, path, "fit to publish" if report.ok else "not fit to publish")
    show_findings(report.findings, indent="  ")
