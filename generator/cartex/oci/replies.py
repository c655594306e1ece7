"""Read an OCI registry's HTTP responses, which may be too large, malformed or an error page.

These functions read the body of a response that the caller already has. They send no request.
"""

from typing import Any

import httpx

from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import dig
from cartex.system import http

LARGEST_MANIFEST = 4 << 20
"""The OCI specification's size limit for a manifest. It is applied to every reply but a blob."""


def bad_reply(message: str, where: str = "") -> Refused:
    """Return the error to raise when an OCI registry's reply is invalid."""
    return Refused(error("registry-reply-invalid", message, where))


def small_body(response: httpx.Response) -> bytes:
    """Return the body of a reply that is not a blob. Raise `Refused` if it is over 4 MiB."""
    try:
        return http.body(response, LARGEST_MANIFEST)
    except http.TooLarge:
        raise bad_reply("The reply is larger than the limit of 4 MiB.", response.url.path) from None


def parse_reply(data: bytes, sender: str) -> Any:
    """Parse `data` as a JSON object. Raise `Refused`, naming `sender`, if it is not one."""
    try:
        return jsontext.parse_object(data)
    except Refused:
        what = "an HTML page" if data.lstrip().startswith(b"<") else "something else"
        advice = "Is a proxy or a sign-in page in the way?"
        raise bad_reply(f"{sender} sent {what} instead of JSON. {advice}") from None


def json_of(response: httpx.Response, sender: str = "The OCI registry") -> Any:
    """Read a response's body, and parse it with `parse_reply`."""
    return parse_reply(small_body(response), sender)


def error_text(response: httpx.Response) -> str:
    """Return an error response as one line: the errors that its JSON lists, or else its text."""
    data = small_body(response)
    try:
        errors = dig(jsontext.parse(data), "errors")
    except Refused:
        errors = None
    if not isinstance(errors, list):
        return " ".join(data.decode(errors="replace").split())
    descriptions = []
    for item in errors:
        parts = (dig(item, key) for key in ("code", "message", "detail"))
        descriptions.append(": ".join(str(part) for part in parts if part))
    return "; ".join(descriptions)


def explained(status: int, text: str) -> str:
    """Return the end of a sentence about a server, such as "answered 404." with its `text`."""
    return f"answered {status}: {quoted(text, 400)}." if text else f"answered {status}."
