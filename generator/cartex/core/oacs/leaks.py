"""Find secrets in an OACS record, whether they are whole or partly masked, as in `****abcd`.

OACS, a JSON format for the context that agents share, forbids both. A record should hold a
`ProtectedRef` instead, which only says where the secret is kept. The findings never quote a value,
and nothing here touches a file or the network.
"""

import re
from collections.abc import Iterator

from cartex.core.base.findings import Finding, error
from cartex.core.oacs.records import ENCRYPTED_FIELDS, EXPORT, Record
from cartex.core.parsing import jsontext
from cartex.core.review.secrets.rules import secrets_in_field
from cartex.core.review.secrets.scan import cut_short

# OACS's conformance suite uses this string in place of a real secret.
_TEST_SECRET = "OACS_TEST_SECRET_VALUE"
# This matches Markdown such as `***important***`, which would otherwise look like a mask.
_MARKDOWN_EMPHASIS = re.compile(r"(?<![*\w-])\*{3}[^\s*][^*]{0,2000}+(?<!\s)\*{1,3}")
# This matches a mask that leaves some characters showing: `***abcd` or `[REDACTED:abcd]`.
_PARTIAL_MASK = re.compile(r"\*{3}[A-Za-z0-9_-]{3}|\[REDACTED:[\w-]{3,}+\]")
# This matches text that may give the end of a secret, such as `last4: 4242` or `suffix=x9Fq`.
_LABELLED_ENDING = re.compile(
    r"(?<![a-z])(?P<label>suffix|tail|last_?4)(?P<separator> ?[=:] ?| )(?P<ending>[\w-]{3,8})(?![\w-])",
    re.I,
)
_SECRET_WORD = re.compile(r"secret|token|passw|key\b|credential|\bcard\b", re.I)


def leak_findings(record: Record, *, base_rules_only: bool = False) -> Iterator[Finding]:
    """Yield an error for each field of the record that holds a secret, or part of a masked one.

    The base rules never change, so a record that passed them once always does.
    """
    if record.type == EXPORT:
        return  # The capsule inside an export is checked as a separate record.
    for where, key, value in jsontext.walk(record.data, record.where):
        if key in ENCRYPTED_FIELDS:
            continue
        # A value that isn't text is not skipped, because its key may itself be a secret.
        text = value if isinstance(value, str) else ""
        rules = secrets_in_field(key, text, base_rules_only=base_rules_only)
        rule = "oacs-sentinel" if _TEST_SECRET in text else next(rules, None)
        if rule:
            message = (
                f"The field holds a secret in plain text (rule {rule}). Use a ProtectedRef instead."
            )
            yield error("secret-plain", message, cut_short(where))
        elif _shows_part_of_a_secret(key, text):
            message = (
                "The field holds a masked secret that still shows some of its characters. "
                "Use a ProtectedRef instead."
            )
            yield error("secret-masked", message, where)


def _shows_part_of_a_secret(key: str, text: str) -> bool:
    if _PARTIAL_MASK.search(_MARKDOWN_EMPHASIS.sub("", text)):
        return True
    if re.fullmatch("last_?4", key, re.I) and len(text) == 4:
        return True
    for match in _LABELLED_ENDING.finditer(text):
        # Prose such as "long tail latency" and "tail 100 lines" matches too, so a match counts only
        # if it has two of these signs.
        preceding_text = f"{key} {text[max(0, match.start() - 40) : match.start()]}"
        signs = (
            match["label"].lower().startswith("last"),
            match["separator"] != " ",
            not re.fullmatch("[A-Z]?[a-z]+", match["ending"]),  # It isn't an ordinary word.
            bool(_SECRET_WORD.search(preceding_text)),
        )
        if sum(signs) >= 2:
            return True
    return False
