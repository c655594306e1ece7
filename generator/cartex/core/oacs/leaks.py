"""Protected values, whole or masked, which OACS forbids in any record. A value is never quoted."""

import re
from collections.abc import Iterator

from cartex.core.base.findings import Finding, error
from cartex.core.oacs.records import EXPORT, STORE_ONLY, Record
from cartex.core.parsing import jsontext
from cartex.core.review.secrets.rules import secrets_in_field
from cartex.core.review.secrets.scan import cut_short

_SENTINEL = "OACS_TEST_SECRET_VALUE"  # OACS's own stand-in for a secret, in its conformance suite.
_EMPHASIS = re.compile(r"(?<![*\w-])\*{3}[^\s*][^*]{0,2000}+(?<!\s)\*{1,3}")
_MASK = re.compile(r"\*{3}[A-Za-z0-9_-]{3}|\[REDACTED:[\w-]{3,}+\]")
_TAIL = re.compile(
    r"(?<![a-z])(?P<word>suffix|tail|last_?4)(?P<sign> ?[=:] ?| )(?P<end>[\w-]{3,8})(?![\w-])", re.I
)
_SECRET_WORD = re.compile(r"secret|token|passw|key\b|credential|\bcard\b", re.I)


def leak_findings(record: Record) -> Iterator[Finding]:
    if record.type == EXPORT:
        return  # Its capsule is a record of its own.
    for where, key, value in jsontext.walk(record.data, record.where):
        if key in STORE_ONLY:
            continue
        value = value if isinstance(value, str) else ""  # Its key may still be a secret.
        rule = "oacs-sentinel" if _SENTINEL in value else next(secrets_in_field(key, value), None)
        if rule:
            message = f"It holds a secret in plain text (rule {rule}). Use a ProtectedRef instead."
            yield error("secret-plain", message, cut_short(where))
        elif _is_masked(key, value):
            message = (
                "It holds part of a masked secret, which leaks too. Use a ProtectedRef instead."
            )
            yield error("secret-masked", message, where)


def _is_masked(key: str, text: str) -> bool:
    if _MASK.search(_EMPHASIS.sub("", text)):
        return True
    if re.fullmatch("last_?4", key, re.I) and len(text) == 4:
        return True
    for match in _TAIL.finditer(text):
        # "long tail latency" and "tail 100 lines" are prose. A fragment is set off, or looks odd.
        before = f"{key} {text[max(0, match.start() - 40) : match.start()]}"
        signs = (
            match["word"].lower().startswith("last"),
            match["sign"] != " ",
            not re.fullmatch("[A-Z]?[a-z]+", match["end"]),
            bool(_SECRET_WORD.search(before)),
        )
        if sum(signs) >= 2:
            return True
    return False
