"""What the commands that sign share."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from cartex.author.keys import PrivateKey, signing_key
from cartex.author.sign import Signed
from cartex.cli.shared.output import emit, say, show_findings, tell
from cartex.core.reports import plain


def key_from(path: Path | None) -> PrivateKey:
    return signing_key(path, tell)


def lazy_key(path: Path | None) -> Callable[[], PrivateKey]:
    return cache(lambda: key_from(path))


def show_signed(signed: Signed, path: Path, as_json: bool) -> None:
    show_findings(signed.findings, err=True)
    if as_json:
        facts = {"digest": signed.digest, "keyid": signed.keyid, "findings": plain(signed.findings)}
        emit({"path": str(path), "ok": True, **plain(signed.coordinate), **facts})
    else:
        say(f"Signed {signed.coordinate.kind} {signed.coordinate} as {path}")
