"""Judge whether a value that is given as a password, key or token looks like a real one."""

import re
from itertools import pairwise

from cartex.core.review.secrets.acx_scan import entropy
from cartex.core.review.secrets.words import reads_as_words

PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|changeme|your[-_]|[-_]here\b|[-_]token\b|x{6}|0{10}|"
    r"123456789|abcdefghi|\.\.\.|\*\*\*",
    re.I,
)
SAMPLE_PASSWORD = re.compile(
    r"passw|secret|token|sample|dummy|your|\bmy|(?:^|[-_])(?:test|fake|mock|demo)|abc123|123456",
    re.I,
)
# This matches a variable, a template, a call or a URL, none of which is a literal secret.
_CODE = re.compile(
    r"^[$%<{\[(@&*!~.]|[({\[<]\w*[\])}>]?$|\$\{|\{\{|://|^[A-Za-z_][\w.]*[(\[<]|^[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?$"
)


def looks_real(value: str, is_password: bool) -> bool:
    """Return whether an assigned value looks like a secret, and not a placeholder or code."""
    if not value.isascii() or PLACEHOLDER.search(value):
        return False
    value = value.rstrip(",;.)}")
    if is_hex_key(value) or looks_random(value):
        return True
    if _CODE.search(value):
        return False
    has_digit_and_letter = bool(re.search(r"\d", value) and re.search("[A-Za-z]", value))
    is_placeholder = SAMPLE_PASSWORD.search(value) or re.fullmatch(
        r"[A-Z0-9]++(?:_[A-Z0-9]*+)+", value
    )
    if is_password and has_digit_and_letter and not is_placeholder:
        return True  # People choose passwords, so they needn't look random.
    return _is_gibberish(max(re.split(r"[.:]", value), key=len))


def is_hex_key(value: str) -> bool:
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


def looks_random(value: str) -> bool:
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
