"""Helpers for the commands that verify or check files and report the result.

They read the files that the user names, and the user's own public key, and they print. They write
no file and use no network. `cartex verify` imports this module as it starts, so what it doesn't
always need is imported inside the functions.
"""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, Protocol, TypeVar

from cartex.cli.shared.output import complain, print_json, print_verdict, show_fields, show_findings
from cartex.core.base.findings import Finding, Refused, Unreachable, UsageError, error
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode
from cartex.core.reports import Integrity, Report
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.system.context import device_context
from cartex.system.files import located, read_input

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.artifact import Cartridge
    from cartex.core.trust.registry import TrustRegistry
    from cartex.core.verify import Verified


class CheckResult(Protocol):
    """The result of checking one file."""

    @property
    def ok(self) -> bool:
        """Return whether the file passed the check."""

    def to_json(self) -> JsonObject:
        """Return the object that `--json` prints for the file."""


Result = TypeVar("Result", bound=CheckResult)


def read_public_key(path: Path) -> PublicKey:
    """Read a public key from a file. Raise `UsageError` if the file holds something else."""
    try:
        with located(path):
            return PublicKey.from_text(decode(read_input(path)))
    except Refused as refusal:
        raise UsageError(str(refusal)) from None


def verification_context(
    trust: Sequence[Path], signer: Sequence[Path] = (), require: str | None = None
) -> Context:
    """Return the context to verify with, from the options --trust, --signer and --require.

    The context holds the current time and the policy on which signers are accepted. With a trust
    registry (a file that lists publishers' keys), the policy also names the user's own key, if
    there is one, so that the user's own signatures are recognised.
    """
    keys = [read_public_key(path) for path in signer]
    registries = [_read_trust_registry(path) for path in trust]
    policy = TrustPolicy.of(registries, keys, require_trusted=require == "trusted")
    if trust:
        from cartex.system.folders import own_key_path

        with suppress(OSError, Refused):
            own_key = PublicKey.from_text(decode(own_key_path().with_suffix(".pub").read_bytes()))
            policy = replace(policy, own_keyid=own_key.keyid)
    return device_context(policy)


def _read_trust_registry(path: Path) -> "TrustRegistry":
    """Read a file that lists publishers' keys. Raise `UsageError` if it is invalid."""
    from cartex.core.trust.key_files import parse_key_file

    try:
        with located(path):
            return parse_key_file(read_input(path))
    except Refused as refusal:
        raise UsageError(" ".join(map(str, refusal.findings))) from None


def open_cartridge(path: Path, context: Context | None = None) -> tuple["Verified", "Cartridge"]:
    """Read and verify a cartridge. Raise `Refused` if it fails, or is another kind of artifact."""
    from cartex.core.verify import load_cartridge

    with located(path):
        return load_cartridge(read_input(path), context or device_context())


def report_on_each(
    paths: Iterable[Path],
    check: Callable[[Path], Result],
    failure_result: Callable[[tuple[Finding, ...]], Result],
    show: Callable[[Path, Result], None],
    as_json: bool,
) -> NoReturn:
    """Check every path, even after a bad one, print each result, and exit with the worst status.

    If `check` raises `Refused`, `failure_result` makes a result from its findings. `show` prints a
    result as text. The exit status is 2 if a path can't be read, 1 if one fails, and otherwise 0.
    """
    status = 0
    for path in paths:
        try:
            result = check(path)
        except Refused as refusal:
            result = failure_result(refusal.findings)
        except Unreachable as problem:
            status = 2
            complain(str(problem))
            if not as_json:
                continue
            result = failure_result((error("unreadable", str(problem)),))
        status = max(status, int(not result.ok))
        if as_json:
            print_json({"path": str(path), **result.to_json()})
        else:
            show(path, result)
    sys.exit(status)


def show_report(subject: object, report: Report) -> None:
    """Print whether `subject` is intact, who signed it, and the findings of its verification."""
    summary = " ".join(filter(None, (report.integrity, report.kind)))
    if report.integrity is Integrity.INTACT:
        name = f"{report.publisher}/{report.id}@{report.version}" if report.id else report.publisher
        if report.kind == "exchange":
            name = f"{report.id} by {report.publisher}, sequence {report.version}"
        print_verdict(report.ok, subject, f"{summary} {name}")
        signer = f"{report.trust}. {report.trust_reason}"
        show_fields(
            {
                "digest": report.digest,
                "key": report.keyid,
                "signed": report.signed_at,
                "signer": signer,
            }
        )
    else:
        print_verdict(report.ok, subject, summary)
        show_fields({"digest": report.digest})
    not_yet_shown = (
        finding
        for finding in report.findings
        if finding.severity == "error" or finding.message != report.trust_reason
    )
    show_findings(not_yet_shown, indent="  ")
