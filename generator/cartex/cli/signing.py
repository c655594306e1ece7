"""What the commands that sign share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from cartex.author.keys import PrivateKey, signing_key
from cartex.author.sign import Signed
from cartex.cli.output import emit, say, show_findings, tell
from cartex.core.findings import Refused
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


@contextmanager
def refusal_as_json(path: Path, as_json: bool) -> Iterator[None]:
    """With --json, a refusal is a line of output too."""
    try:
        yield
    except Refused as refusal:
        if as_json:
            emit({"path": str(path), "ok": False, "findings": plain(refusal.findings)})
        raise
