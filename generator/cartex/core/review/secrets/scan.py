"""Apply the secret rules to files and JSON. Nothing here ever gives back the secret itself."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.text import decode_losslessly
from cartex.core.review.secrets.rules import secrets_in, secrets_in_field


@dataclass(frozen=True, slots=True)
class SecretMatch:
    path: str
    line: int
    rule: str
    waiver: str
    """Names this one finding. It survives edits to other lines, and no edit to this one."""


def scan_file(path: str, data: bytes) -> Iterator[SecretMatch]:
    """Binary files are scanned too, as if they were text."""
    text, _ = decode_losslessly(data)
    seen: Counter[str] = Counter()
    line, position = 1, 0
    for rule, start, end in secrets_in(text):
        line, position = line + text.count("\n", position, start), start
        lead = text[max(0, start - 200) : start].rpartition("\n")[2]
        identity = "\0".join((path, rule, lead, text[start:end]))
        seen[identity] += 1
        yield SecretMatch(
            path, line, rule, sha256_hex(f"{identity}\0{seen[identity]}".encode())[:12]
        )


def scan_json(document: object) -> list[Finding]:
    """Keys are scanned too, so a place is named only as far as the first secret in it."""
    found = (
        error(
            "secret-found", f"This looks like a secret (rule {rule}). Remove it.", cut_short(where)
        )
        for where, key, value in jsontext.walk(document)
        for rule in secrets_in_field(key, value if isinstance(value, str) else "")
    )
    return list(dict.fromkeys(found))


def cut_short(where: str) -> str:
    return next((f"{where[:start]}…" for _, start, _ in secrets_in(where)), where)
