"""What the commands that sign share."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from cartex.author.keys import PrivateKey, signing_key
from cartex.author.sign import Signed
from cartex.cli.shared.output import print_json, print_line, print_notice, show_findings
from cartex.core.reports import plain


def load_signing_key(path: Path | None) -> PrivateKey:
    return signing_key(path, print_notice)


def lazy_signing_key(path: Path | None) -> Callable[[], PrivateKey]:
    return cache(lambda: load_signing_key(path))


def show_signed(signed: Signed, path: Path, as_json: bool) -> None:
    show_findings(signed.findings, err=True)
    if as_json:
        facts = {"digest": signed.digest, "keyid": signed.keyid, "findings": plain(signed.findings)}
        print_json({"path": str(path), "ok": True, **plain(signed.coordinate), **facts})
    else:
        print_line(f"Signed {signed.coordinate.kind} {signed.coordinate} as {path}")
