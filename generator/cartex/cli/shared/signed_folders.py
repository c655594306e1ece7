"""Report on folders signed in the OpenSSF model-signing format: `cartex verify --certificate`.

This module reads the folders and the root certificates that the user names, and prints.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from cryptography import x509

from cartex.cli.shared.checking import report_on_each
from cartex.cli.shared.output import print_verdict, show_fields, show_findings
from cartex.core.base.findings import Finding, Refused, UsageError
from cartex.core.base.timestamps import format_time
from cartex.core.reports import Integrity, Reportable
from cartex.core.signing.dsse import Tampered
from cartex.system.certificates import UntrustedCertificate, parse_roots
from cartex.system.files import located, read_input
from cartex.system.signed_folder import UnsignedFolder, require_signed_folder


@dataclass(frozen=True, kw_only=True)
class FolderReport(Reportable):
    """The result for one folder. The signer is named only if every check passed."""

    ok: bool
    kind: str = "folder"
    integrity: Integrity
    signer: str | None = None
    subject: str | None = None
    root: str | None = None
    digest: str | None = None
    expires_at: str | None = None
    findings: tuple[Finding, ...]


def report_on_folders(
    folders: Sequence[Path], root_files: Sequence[Path], as_json: bool
) -> NoReturn:
    """Verify each folder against the roots, print the results, and exit with the worst status."""
    roots = []
    for path in root_files:
        try:
            with located(path):
                roots += parse_roots(read_input(path))
        except Refused as refusal:
            raise UsageError(str(refusal)) from None
    report_on_each(folders, partial(_check, roots=roots), _failed, _show, as_json)


def _check(folder: Path, roots: Sequence[x509.Certificate]) -> FolderReport:
    try:
        signature = require_signed_folder(folder, roots)
    except UnsignedFolder as refusal:
        return _failed(refusal.findings, Integrity.UNSIGNED)
    except Tampered as refusal:
        return _failed(refusal.findings, Integrity.TAMPERED)
    except UntrustedCertificate as refusal:
        return _failed(refusal.findings, Integrity.INTACT)
    return FolderReport(
        ok=True,
        integrity=Integrity.INTACT,
        signer=signature.signer,
        subject=signature.subject,
        root=signature.root,
        digest=signature.digest,
        expires_at=format_time(signature.expires_at),
        findings=signature.findings,
    )


def _failed(
    findings: tuple[Finding, ...], integrity: Integrity = Integrity.MALFORMED
) -> FolderReport:
    return FolderReport(ok=False, integrity=integrity, findings=findings)


def _show(folder: Path, report: FolderReport) -> None:
    is_untrusted = report.integrity is Integrity.INTACT and not report.ok
    remark = ", but its signer is not trusted" if is_untrusted else ""
    print_verdict(report.ok, folder, f"{report.integrity} {report.kind}{remark}")
    show_fields(
        {
            "digest": report.digest,
            "signer": report.subject,
            "root": report.root,
            "expires": report.expires_at,
        }
    )
    show_findings(report.findings, indent="  ")
