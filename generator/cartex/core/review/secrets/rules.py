"""The patterns and heuristics that find secrets in a text.

A secret is a token in a vendor's known format, a private key, or a real-looking value that is given
as a password, key or token. A random string on its own is not one: hashes, ids and test vectors
look the same, and people turn off a scan that refuses those. No match is ever tried against a
service.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cartex.core.review.secrets.acx_scan import entropy
from cartex.core.review.secrets.words import reads_as_words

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
# A value also ends at a closing tag, or at the next pair of a query or connection string.
_VALUE = r"""(?P<value>(?:(?![&;,][\w-]{1,40}=|</)[^\s"'`\\]){6,500}+)"""
_ASSIGNED = re.compile(
    rf"""(?P<name>{_SECRET_NAME}(?P<rest>[\w-]{{0,40}}+))\\?["'`\]*]{{0,3}}[ \t]*+"""
    rf"""(?::[ \t]*+&?str(?:ing)?[ \t]*+=|=>|:=|[=:>]|(?<= )\||\|(?= ))\*{{0,2}}"""
    rf"""(?:[ \t]*+[|>]-?\r?\n)?[ \t]*+(?:[br](?=["']))?\\?["'`]?{_VALUE}"""
)
_FLAG = re.compile(rf"""--(?:[a-z]{{1,20}}-){{0,3}}?(?P<name>{_SECRET_NAME}) ["']?(?!-){_VALUE}""")
_BEARER = re.compile(rf"(?P<name>bearer) {_VALUE}")
_URL = re.compile(r"://[^/\s:@]{0,100}+:(?P<value>[^/\s@]{6,200}+)@")
# Most JSON fields are short words. If this pattern finds nothing, the rules are skipped.
_MAY_HOLD_SECRET = re.compile(r"\S{14}|(?i:pass|pwd|://|private key)")
_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

_PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|changeme|your[-_]|[-_]here\b|[-_]token\b|x{6}|0{10}|"
    r"123456789|abcdefghi|\.\.\.|\*\*\*",
    re.I,
)
_SAMPLE_PASSWORD = re.compile(
    r"passw|secret|token|sample|dummy|your|\bmy|(?:^|[-_])(?:test|fake|mock|demo)|abc123|123456",
    re.I,
)
# This matches a variable, a template, a call or a URL, none of which is a literal secret.
_CODE = re.compile(
    r"^[$%<{\[(@&*!~.]|[({\[<]\w*[\])}>]?$|\$\{|\{\{|://|^[A-Za-z_][\w.]*[(\[<]|^[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?$"
)
# A name such as `token_url` or `secretId` holds something about a secret, not the secret itself.
_HARMLESS_NAME_ENDING = re.compile(
    r"(?:^|(?<=[_-])|(?<=[a-z])(?=[A-Z]))"  # A whole last word: `SENDGRID` doesn't end in `ID`.
    r"(?i:hash|sha\d*|digest|checksum|(?:uu)?id|(?:file)?(?:name|path)|ur[il]|file|type|arn|ref"
    r"|address|izer)s?$"
)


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


def secrets_in(text: str) -> Iterator[SecretSpan]:
    """Yield each secret in `text`, in order of position. No two overlap."""
    previous_end = 0
    for start, _, end, rule in sorted(_candidates(text)):
        if start >= previous_end:
            yield SecretSpan(rule, start, end)
            previous_end = end


def secrets_in_field(key: str, value: str) -> Iterator[str]:
    """Yield the name of the rule for each secret in one JSON key and its string value."""
    text = f"{key}: {value}"
    secrets = secrets_in(text) if _MAY_HOLD_SECRET.search(text) else ()
    return (secret.rule for secret in secrets)


def _candidates(text: str) -> Iterator[_Candidate]:
    """Yield the matches of the vendors' formats, and then the real-looking assigned values."""
    for rule, pattern in _COMPILED_FORMATS:
        for match in pattern.finditer(text):
            before = text[max(0, match.start() - 2) : match.start()]
            inside_word = before[-1:].isascii() and before[-1:].isalnum() and before[:1] != "\\"
            if not inside_word and (rule == "private-key" or not _PLACEHOLDER.search(match[0])):
                yield _Candidate(match.start(), 0, match.end(), rule)
    lowered = text.lower() if text.isascii() else text.translate(_ASCII_LOWER)
    for rule, pattern in (
        ("assigned-secret", _ASSIGNED),
        ("assigned-secret", _FLAG),
        ("bearer-token", _BEARER),
        ("url-password", _URL),
    ):
        for match in pattern.finditer(lowered):
            name = match.groupdict().get("name", "password")
            start, end = match.span("value")
            value = text[start:end]
            is_password = name.startswith(("pass", "pwd")) and not name.endswith("s")
            rest = text[slice(*match.span("rest"))] if pattern is _ASSIGNED else ""
            if not _HARMLESS_NAME_ENDING.search(rest) and _looks_real(value, is_password):
                yield _Candidate(start, 1, end, rule)


def _looks_real(value: str, is_password: bool) -> bool:
    """Return whether an assigned value looks like a secret, and not a placeholder or code."""
    if not value.isascii() or _PLACEHOLDER.search(value):
        return False
    value = value.rstrip(",;.)}")
    if _is_hex_key(value) or _looks_random(value):
        return True
    if _CODE.search(value):
        return False
    has_digit_and_letter = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    is_placeholder = _SAMPLE_PASSWORD.search(value) or re.fullmatch(
        r"[A-Z0-9]++(?:_[A-Z0-9]*+)+", value
    )
    if is_password and has_digit_and_letter and not is_placeholder:
        return True  # People choose passwords, so they needn't look random.
    return _is_gibberish(max(re.split(r"[.:]", value), key=len))


def _is_hex_key(value: str) -> bool:
    """Return whether `value` is a long, varied hex string, such as a UUID.

    If it has only decimal digits, it needs 20, which is more than an id or a timestamp has.
    """
    digits = value.replace("-", "").removeprefix("0x")
    return (
        re.fullmatch("[0-9]{20,}|(?!\\d+$)[0-9a-fA-F]{16,}", digits) is not None
        and len(set(digits)) >= 5
        and not _is_sequential(digits)
    )


def _is_sequential(value: str) -> bool:
    """Return whether `value` mostly follows the alphabet or the digits, as `abcdef123456` does."""
    codes = value.lower().encode()
    steps = [second - first for first, second in pairwise(codes)]
    alternating = [second - first for first, second in zip(codes, codes[2:], strict=False)]
    return max(steps.count(1), alternating.count(1)) >= 0.6 * len(value)


def _looks_random(value: str) -> bool:
    """Return whether `value` is gibberish that often switches between cases and digits."""
    classes = [(char.isupper(), char.isdigit()) for char in value if char.isalnum()]
    switches = sum(first != second for first, second in pairwise(classes))
    is_code = re.search(r"://|\$\{|\{\{|[a-z]{3}\.[a-z]{3}", value)
    return switches >= 0.4 * len(value) and not is_code and _is_gibberish(value)


def _is_gibberish(value: str) -> bool:
    """Return whether `value` is long and varied, and is neither a sequence nor words."""
    return (
        len(value) >= 16
        and entropy(value) >= 2.5
        and not _is_sequential(value)
        and not reads_as_words(value)
    )
