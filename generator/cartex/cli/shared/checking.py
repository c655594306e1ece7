"""What the commands that judge files share."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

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
    from cartex.core.verify import Verified


class CheckResult(Protocol):
    @property
    def ok(self) -> bool: ...

    def to_json(self) -> JsonObject: ...


Result = TypeVar("J", bound=CheckResult)


def read_public_key(path: Path) -> PublicKey:
    try:
        with located(path):
            return PublicKey.from_pem(decode(read_input(path)))
    except Refused as refusal:
        raise UsageError(str(refusal)) from None


def verification_context(
    trust: Path | None, signer: Path | None = None, require: str | None = None
) -> Context:
    key = read_public_key(signer) if signer else None
    policy = TrustPolicy(signer=key, require_trusted=require == "trusted")
    try:
        if trust:
            from cartex.system.folders import own_key_path

            with located(trust):
                policy = replace(policy, registry=TrustPolicy.parse(read_input(trust)).registry)
            with suppress(OSError, Refused):
                own = PublicKey.from_pem(decode(own_key_path().with_suffix(".pub").read_bytes()))
                policy = replace(policy, own_keyid=own.keyid)
    except Refused as refusal:
        raise UsageError(" ".join(map(str, refusal.findings))) from None
    return device_context(policy)


def open_cartridge(path: Path, context: Context | None = None) -> tuple["Verified", "Cartridge"]:
    from cartex.core.verify import load_cartridge

    with located(path):
        return load_cartridge(read_input(path), context or device_context())


def report_on_each(
    paths: Iterable[Path],
    judge: Callable[[Path], Result],
    failed: Callable[[tuple[Finding, ...]], Result],
    show: Callable[[Path, Result], None],
    as_json: bool,
) -> None:
    """Report on every path, even after a bad one, then exit with the worst status."""
    status = 0
    for path in paths:
        try:
            result = judge(path)
        except Refused as refusal:
            result = failed(refusal.findings)
        except Unreachable as problem:
            status = 2
            complain(str(problem))
            if not as_json:
                continue
            result = failed((error("unreadable", str(problem)),))
        status = max(status, int(not result.ok))
        if as_json:
            print_json({"path": str(path), **result.to_json()})
        else:
            show(path, result)
    sys.exit(status)


def show_report(path: object, report: Report) -> None:
    summary = " ".join(filter(None, (report.integrity, report.kind)))
    if report.integrity is Integrity.INTACT:
        name = f"{report.publisher}/{report.id}@{report.version}" if report.id else report.publisher
        if report.kind == "exchange":
            name = f"{report.id} by {report.publisher}, sequence {report.version}"
        print_verdict(report.ok, path, f"{summary} {name}")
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
        print_verdict(False, path, summary)
        show_fields({"digest": report.digest})
    unsaid = (
        f for f in report.findings if f.severity == "error" or f.message != report.trust_reason
    )
    show_findings(unsaid, indent="  ")
