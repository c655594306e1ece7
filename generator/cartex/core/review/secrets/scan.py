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
from cartex.core.review.readings import JoinedLines, without_zero_bytes
from cartex.core.review.secrets.rules import (
    SecretSpan,
    base_secrets_in,
    further_secrets_in,
    secrets_in,
    secrets_in_field,
)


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
    """Yield each secret in `data`. Binary files are scanned too, as if they were text.

    The base rules go first, so that their matches keep the waivers that authors have stored.
    """
    text, encoding = decode_reversibly(data)
    is_wide = encoding.startswith(("utf-16", "utf-32"))
    base, seen = base_secrets_in(text), Counter[str]()
    yield from _matches(path, text, base, seen)
    reported = {text[start:end] for _, start, end in base}
    if is_wide:  # Other files can start the way that these do.
        narrow = data.decode("latin-1")
        secrets = base_secrets_in(narrow)
        yield from _matches(path, narrow, secrets, Counter())
        reported |= {narrow[start:end] for _, start, end in secrets}
    secrets = further_secrets_in(text, base)
    yield from _matches(path, text, secrets, seen)
    reported |= {text[start:end] for _, start, end in secrets}

    # A shell skips zero bytes and joins continued lines, and either can split a secret.
    texts = [text, without_zero_bytes(data)] if is_wide or b"\0" in data else [text]
    others = [(1, other) for other in texts[1:]]
    others += (joined for whole in texts for joined in _continued_lines(whole))
    for first_line, other in others:
        secrets = [s for s in secrets_in(other) if other[s.start : s.end] not in reported]
        yield from _matches(path, other, secrets, seen, first_line)
        reported |= {other[start:end] for _, start, end in secrets}


def _continued_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each group of continued lines as one line, with the number of its first line."""
    lines, end = JoinedLines(text), -1
    for join in lines.joins:
        if join > end:
            start = lines.text.rfind("\n", 0, join) + 1
            end = lines.text.find("\n", join)
            end = len(lines.text) if end < 0 else end
            yield lines.line_at(start), lines.text[start:end]


def _matches(
    path: str, text: str, secrets: list[SecretSpan], seen: Counter[str], line: int = 1
) -> Iterator[SecretMatch]:
    """Yield each secret with its line and waiver. `seen` tells equal matches in a file apart."""
    position = 0
    for rule, start, end in secrets:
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
