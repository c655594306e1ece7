"""Remove the secrets that servers were given from whatever is written to a journal or printed.

A server may repeat a secret in a result or an error message. This module does no I/O.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"

_SHORTEST_SECRET = 4  # Hiding a value such as "1" or "on" would make every message unreadable.
_SECRET_OPTION = re.compile(r"key|token|secret|pass|auth|credential|header", re.IGNORECASE)
_CREDENTIAL = re.compile(r"(?:Bearer|Basic) (\S+)|://[^/:@\s]*+:([^/@\s]++)@")


def secrets_in_arguments(arguments: list[str]) -> Iterator[str]:
    """Yield the values of options such as `--token`, and any argument that holds a password."""
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        option, _, value = argument.partition("=")
        if value and _SECRET_OPTION.search(option):
            yield value
        follows_option = previous.startswith("-") and "=" not in previous
        if (follows_option and _SECRET_OPTION.search(previous)) or _CREDENTIAL.search(argument):
            yield argument


class Redactor:
    """Replaces each of some secrets, as it is and in its JSON, URL and Base64 encodings."""

    def __init__(self, secrets: Iterable[str]) -> None:
        whole = set(secrets)
        parts = {match[1] or match[2] for text in whole for match in _CREDENTIAL.finditer(text)}
        forms = set()
        for secret in whole | parts:
            if len(secret) >= _SHORTEST_SECRET:
                data = secret.encode(errors="replace")
                encoded = b64encode(data).decode().rstrip("=")
                forms |= {secret, json.dumps(secret)[1:-1], quote(data, safe=""), encoded}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def text(self, text: str) -> str:
        """Return `text` without the secrets."""
        return self._pattern.sub(REDACTED, text)

    def value(self, value: Any) -> Any:
        """Return a copy of a JSON value without the secrets, in keys and numbers too."""
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return (
            REDACTED if type(value) in (int, float) and self._pattern.search(str(value)) else value
        )
