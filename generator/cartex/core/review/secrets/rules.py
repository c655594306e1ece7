"""The patterns that find secrets in a text.

A secret is a token in a vendor's known format, a private key, or a real-looking value that is given
as a password, key or token. A random string on its own is not one: hashes, ids and test vectors
look the same, and people turn off a scan that refuses those. No match is ever tried against a
service.

The patterns here are the base rules. What they match must never change, because stored waivers and
stored capsules depend on it. New forms go in `assignments`, and stop only new releases.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from cartex.core.review.readings import ascii_lower, offsets_of
from cartex.core.review.secrets.assignments import HARMLESS_NAME_ENDING, VALUE, assigned_secrets
from cartex.core.review.secrets.values import PLACEHOLDER, looks_real

_B64 = r"[A-Za-z0-9_-]"
FORMATS = {
    "aws-access-key": r"(?:AKIA|ASIA)[0-9A-Z]{16}(?![0-9A-Za-z])",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}",
    "gitlab-token": rf"gl(?:pat|rt|dt|ptt)-{_B64}{{20,}}",
    "slack-token": r"xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{20,}",
    "slack-webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "google-api-key": rf"AIza{_B64}{{35}}|GOCSPX-{_B64}{{28}}|ya29\.{_B64}{{40,}}",
    "anthropic-key": rf"sk-ant-{_B64}{{32,}}",
    "openai-key": rf"sk-(?:proj|svcacct|admin|or-v1)-{_B64}{{32,}}|sk-[A-Za-z0-9]{{32,}}",
    "stripe-key": r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{32,}",
    "npm-token": r"npm_[A-Za-z0-9]{36}",
    "pypi-token": rf"pypi-AgE{_B64}{{50,}}",
    "huggingface-token": r"hf_[A-Za-z0-9]{34,}",
    "sendgrid-key": rf"SG\.{_B64}{{22}}\.{_B64}{{43}}",
    "digitalocean-token": r"do[opr]_v1_[0-9a-f]{64}",
    "docker-token": rf"dckr_pat_{_B64}{{27,}}",
    "age-key": r"AGE-SECRET-KEY-1[0-9A-Z]{58}",
    # The lookbehind stops a long run of base64 from being read again for each `eyJ` in it.
    "jwt": rf"eyJ(?<!{_B64}{{40}}){_B64}{{10,}}+\.{_B64}{{10,}}+\.{_B64}{{10,}}",
    # Manuals and scanners quote the header alone, so it counts only if key data follows.
    "private-key": (
        r"BEGIN[A-Z ]{1,16}PRIVATE KEY(?: BLOCK)?-----"
        r"""(?:[\s"'+,>#*]|\\+[rn]|[\w-]{1,20}: [^\n\\]{0,80}){0,80}+[A-Za-z0-9+/]{16,}"""
    ),
}
# Each format is searched for separately, because a pattern that starts with a literal is far faster.
_COMPILED_FORMATS = [(rule, re.compile(pattern, re.ASCII)) for rule, pattern in FORMATS.items()]

_SECRET_NAME = (
    r"(?:secret(?! key)|token(?<!publickeytoken)|passw(?:or)?d|passphrase|pwd|credential|(?<=[a-z]_)pass(?![a-z_])"
    r"|(?:api|access|private|account|auth|signing|encryption|master|secret)[_ -]?key)"
)
_NAME_KEYWORDS = ("secret", "token", "pass", "pwd", "credential")
_KIND_OF_KEY = re.compile(r"(?:api|access|private|account|auth|signing|encryption|master)[_ -]?\Z")
_ASSIGNED = re.compile(
    rf"""(?P<name>{_SECRET_NAME}(?P<rest>[\w-]{{0,40}}+))\\?["'`\]*]{{0,3}}[ \t]*+"""
    rf"""(?::[ \t]*+&?str(?:ing)?[ \t]*+=|=>|:=|[=:>]|(?<= )\||\|(?= ))\*{{0,2}}"""
    rf"""(?:[ \t]*+[|>]-?\r?\n)?[ \t]*+(?:[br](?=["']))?\\?["'`]?{VALUE}"""
)
_FLAG = re.compile(rf"""--(?:[a-z]{{1,20}}-){{0,3}}?(?P<name>{_SECRET_NAME}) ["']?(?!-){VALUE}""")
_BEARER = re.compile(rf"(?P<name>bearer) {VALUE}")
_URL = re.compile(r"://[^/\s:@]{0,100}+:(?P<value>[^/\s@]{6,200}+)@")
# Most JSON fields are short words. If this pattern finds nothing, the rules are skipped.
_MAY_HOLD_SECRET = re.compile(r"\S{14}|(?i:pass|pwd|://|private key)")


class SecretSpan(NamedTuple):
    """Where a secret lies in a text, and the name of the rule that found it."""

    rule: str
    start: int
    end: int


class _Candidate(NamedTuple):
    """A match that may overlap others. Of two with the same start, the lower precedence wins."""

    start: int
    precedence: int
    end: int
    rule: str


def secrets_in(text: str) -> list[SecretSpan]:
    """Return each secret in `text`, in order of position. No two overlap."""
    base = base_secrets_in(text)
    return sorted(base + further_secrets_in(text, base), key=lambda secret: secret.start)


def base_secrets_in(text: str) -> list[SecretSpan]:
    """Return the secrets that the base rules find, in order of position."""
    secrets: list[SecretSpan] = []
    for start, _, end, rule in sorted(_candidates(text)):
        if not secrets or start >= secrets[-1].end:
            secrets.append(SecretSpan(rule, start, end))
    return secrets


def further_secrets_in(text: str, base: list[SecretSpan]) -> list[SecretSpan]:
    """Return the secrets that only the forms in `assignments` find, in order of position."""
    secrets: list[SecretSpan] = []
    for start, end in sorted(assigned_secrets(text)):
        following = bisect_right(base, start, key=lambda secret: secret.end)
        overlaps_base = following < len(base) and base[following].start < end
        if not overlaps_base and (not secrets or start >= secrets[-1].end):
            secrets.append(SecretSpan("assigned-secret", start, end))
    return secrets


def secrets_in_field(key: str, value: str, *, base_rules_only: bool = False) -> Iterator[str]:
    """Yield the name of the rule for each secret in one JSON key and its string value."""
    text = f"{key}: {value}"
    find = base_secrets_in if base_rules_only else secrets_in
    return (secret.rule for secret in (find(text) if _MAY_HOLD_SECRET.search(text) else ()))


def _candidates(text: str) -> Iterator[_Candidate]:
    """Yield the matches of the vendors' formats, and then the real-looking assigned values."""
    for rule, pattern in _COMPILED_FORMATS:
        for match in pattern.finditer(text):
            before = text[max(0, match.start() - 2) : match.start()]
            inside_word = before[-1:].isascii() and before[-1:].isalnum() and before[:1] != "\\"
            if not inside_word and (rule == "private-key" or not PLACEHOLDER.search(match[0])):
                yield _Candidate(match.start(), 0, match.end(), rule)
    lowered = ascii_lower(text)
    for rule, pattern in (
        ("assigned-secret", _ASSIGNED),
        ("assigned-secret", _FLAG),
        ("bearer-token", _BEARER),
        ("url-password", _URL),
    ):
        for match in _assignments(lowered) if pattern is _ASSIGNED else pattern.finditer(lowered):
            name = match.groupdict().get("name", "password")
            start, end = match.span("value")
            value = text[start:end]
            is_password = name in ("password", "passwd", "passphrase", "pwd")
            rest = text[slice(*match.span("rest"))] if pattern is _ASSIGNED else ""
            if not HARMLESS_NAME_ENDING.search(rest) and looks_real(value, is_password):
                yield _Candidate(start, 1, end, rule)


def _assignments(lowered: str) -> Iterator[re.Match[str]]:
    """Yield what `_ASSIGNED.finditer` would, but try the pattern only where a name can start."""
    starts = offsets_of(_NAME_KEYWORDS, lowered)
    for offset in offsets_of(("key",), lowered):
        if kind := _KIND_OF_KEY.search(lowered, max(0, offset - 11), offset):
            starts.append(kind.start())
    end = 0
    for start in sorted(starts):
        if start >= end and (match := _ASSIGNED.match(lowered, start)):
            end = match.end()
            yield match
