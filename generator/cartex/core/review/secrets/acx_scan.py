"""Scan a workflow or a graph for secrets as strictly as ACX's own tools do (ACX 7.5).

ACX is the specification that defines those two kinds. Its scan also refuses harmless text, such as
a commit id. Cartex applies it all the same, because an ACX registry would refuse a file that fails
it. The scan works on parsed JSON, and its findings don't quote the value.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator

from cartex.core.base.findings import Finding, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

_PATTERNS = {
    "a private key": r"(?i)BEGIN [A-Z ]{0,12}PRIVATE KEY",
    "a vendor's access key": r"\b(AKIA[0-9A-Z]{16}|gh[pousr]_\w{36}|xox[baprs]-\S{10}|AIza[\w-]{35})",
    "a JSON Web Token": r"(?<![\w-])eyJ[\w-]{10,}+\.[\w-]{10,}+\.[\w-]{10}",
    "a password in a URL": r"://[^/\s:@]++:[^/\s@]++@",
    "an assigned secret": (
        r"(?i)(secret|token|passw(or)?d|pwd|(api|access|private)[_-]?key)[\w-]{0,200}+"
        r"""\s*+[=:]\s*+['"]?[^\s'"]{6}"""
    ),
    "a home folder": r"""(?i)/(Users|home)/[\w.-]|(^|[\s"'`(])~[\\/]|\b[a-z]:\\Users\\[\w.-]""",
}
_PRIVATE_WORDS = (
    *("credential", "password", "passwd", "secret", "payload", "transcript"),
    *("privatekey", "apikey", "accesskey", "authkey", "taskcontent", "knowledgecontent"),
    *("accesstoken", "authtoken", "bearertoken", "refreshtoken", "clienttoken"),
)
# These fields must hold a digest, so they are not scanned.
_DIGEST_FIELDS = re.compile(
    r"participants\[\d+\]\.romDigest|lineage\.parents\[\d+\]\.digest|loops\[\d+\]\.workflowRef\.digest"
)


def entropy(text: str) -> float:
    """Return the Shannon entropy of `text`, in bits for each character."""
    return -sum(n / len(text) * math.log2(n / len(text)) for n in Counter(text).values())


def scan(body: JsonObject) -> Iterator[Finding]:
    """Yield an error for each string, and each key under `extensions`, that ACX would refuse."""
    for where, key, value in jsontext.walk(body):
        if where.startswith("extensions.") and where.endswith(key):
            letters = re.sub("[^a-z0-9]", "", key.lower())
            if any(word in letters for word in _PRIVATE_WORDS):
                message = "ACX refuses extension keys that sound like private content. Rename it."
                yield error("acx-scan", message, where)
        if (
            isinstance(value, str)
            and not _DIGEST_FIELDS.fullmatch(where)
            and (description := _resemblance(value))
        ):
            message = f"ACX refuses text that looks like {description}. Remove or reword it."
            yield error("acx-scan", message, where)


def _resemblance(text: str) -> str | None:
    """Return what `text` looks like, such as "a private key", or None if it is harmless."""
    for description, pattern in _PATTERNS.items():
        if re.search(pattern, text, re.ASCII):
            return description
    for word in re.findall(r"""[^\s"'`,;()\[\]{}]{24,}""", text.removeprefix("sha256:")):
        if re.fullmatch("[0-9a-fA-F]{32,}", word):
            return "a key in hex (a commit id does too)"
        if re.fullmatch(r"[\w+/=-]+", word, re.ASCII) and re.search(r"\d|.{40}", word):
            bits = entropy(word)
            if bits >= 4 and bits >= 0.85 * math.log2(len(set(word))):
                return "a random key"
    return None
