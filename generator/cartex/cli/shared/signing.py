"""Load the signing key and print the result, for the commands that sign.

Loading reads a private key. If the user has none, it writes a new one to their config folder,
except in CI.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from cartex.author.keys import signing_key
from cartex.author.sign import SignedArtifact
from cartex.cli.shared.output import print_json, print_line, print_notice, show_findings
from cartex.core.reports import plain
from cartex.core.signing.keys import Signer


def load_signing_key(path: Path | None) -> Signer:
    """Return the key in `path`, else that in CARTEX_KEY, else the user's own, made on first use."""
    return signing_key(path, print_notice)


def lazy_signing_key(path: Path | None) -> Callable[[], Signer]:
    """Return a function that loads the key once, so that a run that signs nothing needs no key."""
    return cache(lambda: load_signing_key(path))


def show_signed(signed: SignedArtifact, path: Path, as_json: bool) -> None:
    """Print what was signed, the `path` that it was written to, and any warnings."""
    show_findings(signed.findings, err=True)
    if as_json:
        details = {
            "digest": signed.digest,
            "keyid": signed.keyid,
            "findings": plain(signed.findings),
        }
        print_json({"path": str(path), "ok": True, **plain(signed.coordinate), **details})
    else:
        print_line(f"Signed {signed.coordinate.kind} {signed.coordinate} as {path}")
