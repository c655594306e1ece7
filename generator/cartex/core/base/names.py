"""Regular expressions for publishers, ids, versions, tags, digests and keyids (ACX 4.3, 17.1).

The functions check a value against one of these patterns, or make a valid id from any text.
"""

import re
import unicodedata

from cartex.core.base.findings import Finding, UsageError, error
from cartex.core.base.messages import quoted

NAMESPACE = r"(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)+[a-z0-9][a-z0-9-]*"
PUBLISHER = NAMESPACE + r"(?:[./][a-z0-9][a-z0-9._-]*(?:/[a-z0-9][a-z0-9._-]*)*)?"
DOCUMENT_ID = r"[a-z][a-z0-9._-]{0,127}"
CARTRIDGE_ID = r"[a-z][a-z0-9-]{0,63}"
TAG = r"[a-z0-9][a-z0-9._-]{0,63}"
DIGEST = r"sha256:[0-9a-f]{64}"
KEYID = r"ed25519:[0-9a-f]{64}"
_NUMBER = r"(?:0|[1-9][0-9]*)"
_PRERELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
VERSION = (
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
DEFAULT_VERSION = "1.0.0"

_MAX_NAME_LENGTH = 200  # Each name becomes a file name, with a suffix.

PATTERN_DESCRIPTIONS = {
    PUBLISHER: "a lowercase reverse-DNS name, such as com.example or io.github.example",
    NAMESPACE: "a lowercase reverse-DNS name with no slash, such as com.example",
    DOCUMENT_ID: "a lowercase letter followed by up to 127 of a-z, 0-9, '.', '_' and '-'",
    CARTRIDGE_ID: "a lowercase letter followed by up to 63 of a-z, 0-9 and '-'",
    VERSION: "a SemVer version, such as 1.0.0",
    TAG: "up to 64 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit",
    DIGEST: "'sha256:' and 64 lowercase hex digits",
    KEYID: "'ed25519:' and 64 lowercase hex digits",
}
"""What each pattern accepts, in words for an error message."""


def is_valid(pattern: str, value: object) -> bool:
    """Return whether `value` is a string that matches `pattern` in full and isn't too long."""
    return (
        isinstance(value, str)
        and len(value) <= _MAX_NAME_LENGTH
        and re.fullmatch(pattern, value) is not None
    )


def check_name(pattern: str, value: object, where: str) -> list[Finding]:
    """Return an error that says what is expected if `value` is invalid, or else no findings."""
    if is_valid(pattern, value):
        return []
    problem = "It is missing" if value is None else f"{quoted(value)} is not valid"
    return [error("name-invalid", f"{problem}. Use {PATTERN_DESCRIPTIONS[pattern]}.", where)]


def require_name(pattern: str, value: object, where: str) -> str:
    """Return a name that the user gave, or raise `UsageError` if it is invalid."""
    for finding in check_name(pattern, value, where):
        raise UsageError(str(finding))
    return str(value)


def id_from(text: str, prefix: str = "the") -> str | None:
    """Make an artifact id from any text, or return None if nothing in it can be used.

    An id can't start with a digit, so `prefix` is put before a text that does.
    """
    name = slug(text)
    return slug(f"{prefix}-{name}" if name[:1].isdigit() else name) or None


def slug(text: str) -> str:
    """Return the text's ASCII letters and digits as lowercase words joined by hyphens.

    Accents are dropped, and the result is cut to 64 characters. It may be empty.
    """
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[a-z0-9]+", unaccented))[:64].rstrip("-")
