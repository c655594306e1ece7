"""Scan a file's bytes or a parsed JSON document for secrets, such as tokens and passwords.

The results give the place and the rule, and never the secret itself. This module does no I/O.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.reversible_text import decode_reversibly
from cartex.core.review.secrets.rules import secrets_in, secrets_in_field


@dataclass(frozen=True, slots=True)
class SecretMatch:
    """One suspected secret in a file."""

    path: str
    line: int
    rule: str
    waiver: str
    """A short hash by which an author can declare this one match harmless.

    It covers the path, the secret and what comes before it on its line. So it stays the same when
    other lines are edited.
    """


def scan_file(path: str, data: bytes) -> Iterator[SecretMatch]:
    """Yield each secret in `data`. Binary files are scanned too, as if they were text."""
    text, encoding = decode_reversibly(data)
    yield from _scan_text(path, text)
    if encoding.startswith(("utf-16", "utf-32")):  # Other files can start the way that these do.
        yield from _scan_text(path, data.decode("latin-1"))


def _scan_text(path: str, text: str) -> Iterator[SecretMatch]:
    seen: Counter[str] = Counter()
    line, position = 1, 0
    for rule, start, end in secrets_in(text):
        line, position = line + text.count("\n", position, start), start
        text_before = text[max(0, start - 200) : start].rpartition("\n")[2]
        identity = "\0".join((path, rule, text_before, text[start:end]))
        seen[identity] += 1
        yield SecretMatch(
            path, line, rule, sha256_hex(f"{identity}\0{seen[identity]}".encode())[:12]
        )


def scan_json(document: object) -> list[Finding]:
    """Return an error for each secret in the keys and string values of a document."""
    findings = (
        error(
            "secret-found", f"This looks like a secret (rule {rule}). Remove it.", cut_short(where)
        )
        for where, key, value in jsontext.walk(document)
        for rule in secrets_in_field(key, value if isinstance(value, str) else "")
    )
    return list(dict.fromkeys(findings))


def cut_short(where: str) -> str:
    """Return a JSON path up to the first secret in it, since a key can be a secret too."""
    return next((f"{where[: secret.start]}…" for secret in secrets_in(where)), where)
