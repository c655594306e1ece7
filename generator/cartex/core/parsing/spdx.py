"""Check the syntax of an SPDX licence expression, such as `MIT OR Apache-2.0`.

Names are not looked up, because the SPDX list grows and anyone may make a `LicenseRef-` name.
"""

import re

from license_expression import ExpressionError, Licensing

MAX_LENGTH = 100
"""The most characters that ACX allows in an expression."""

_WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9.+-]*")


def is_spdx_expression(text: str) -> bool:
    """Return whether `text` is a well-formed expression that the ACX reference accepts too."""
    if len(text) > MAX_LENGTH or not set(_WORD.sub("", text)) <= set("() \t\r\n"):
        return False
    try:
        parsed = Licensing().parse(text, simple=True)
    except (ExpressionError, IndexError, AssertionError):  # The last two are for `()` and `(OR`.
        return False
    # The library forgives a lower-case operator, and one with nothing after it. ACX doesn't.
    return parsed is not None and _WORD.findall(str(parsed)) == _WORD.findall(text)
