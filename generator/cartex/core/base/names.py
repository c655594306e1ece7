"""The grammar of publishers, ids, versions and tags (ACX 4.3, 17.1)."""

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

_LONGEST_NAME = 200  # Each name becomes a file name, with a suffix.

EXPECTED = {
    PUBLISHER: "a lowercase reverse-DNS name, such as com.example or io.github.example",
    NAMESPACE: "a lowercase reverse-DNS name with no slash, such as com.example",
    DOCUMENT_ID: "a lowercase letter followed by up to 127 of a-z, 0-9, '.', '_' and '-'",
    CARTRIDGE_ID: "a lowercase letter followed by up to 63 of a-z, 0-9 and '-'",
    VERSION: "a SemVer version, such as 1.0.0",
    TAG: "up to 64 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit",
    DIGEST: "'sha256:' and 64 lowercase hex digits",
    KEYID: "'ed25519:' and 64 lowercase hex digits",
}


def is_valid(pattern: str, value: object) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= _LONGEST_NAME
        and re.fullmatch(pattern, value) is not None
    )


def check_name(pattern: str, value: object, where: str) -> list[Finding]:
    if is_valid(pattern, value):
        return []
    found = "It is missing" if value is None else f"{quoted(value)} is not valid"
    return [error("name-invalid", f"{found}. Use {EXPECTED[pattern]}.", where)]


def require_name(pattern: str, value: object, where: str) -> str:
    """The same, for a name that the user gave."""
    for fault in check_name(pattern, value, where):
        raise UsageError(str(fault))
    return str(value)


def id_from(text: str, prefix: str = "the") -> str | None:
    """An id from a name. An id can't start with a digit, so such a name gets `prefix`."""
    name = slug(text)
    return slug(f"{prefix}-{name}" if name[:1].isdigit() else name) or None


def slug(text: str) -> str:
    """Lowercase ASCII words joined by hyphens, at most 64 characters; empty if there are none."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "-".join(re.findall(r"[a-z0-9]+", plain))[:64].rstrip("-")
