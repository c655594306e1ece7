"""Reading what a registry sends back, which may be anything."""

from typing import Any

import httpx

from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import dig
from cartex.system import http

LARGEST_MANIFEST = 4 << 20
"""The distribution specification's own bound. It serves for every reply but a blob."""


def bad_reply(message: str, where: str = "") -> Refused:
    return Refused(error("registry-reply-invalid", message, where))


def small_body(response: httpx.Response) -> bytes:
    try:
        return http.body(response, LARGEST_MANIFEST)
    except http.TooLarge:
        raise bad_reply("The reply went on past 4 MiB.", response.url.path) from None


def parse_reply(data: bytes, sender: str) -> Any:
    try:
        return jsontext.parse_object(data)
    except Refused:
        what = "an HTML page" if data.lstrip().startswith(b"<") else "something else"
        advice = "Is a proxy or a sign-in page in the way?"
        raise bad_reply(f"{sender} sent {what} where JSON was due. {advice}") from None


def json_of(response: httpx.Response, sender: str = "The registry") -> Any:
    return parse_reply(small_body(response), sender)


def error_text(response: httpx.Response) -> str:
    """The registry's own codes, messages and details, or else the body as it is."""
    data = small_body(response)
    try:
        faults = dig(jsontext.parse(data), "errors")
    except Refused:
        faults = None
    if not isinstance(faults, list):
        return " ".join(data.decode(errors="replace").split())
    return "; ".join(
        ": ".join(str(part) for key in ("code", "message", "detail") if (part := dig(fault, key)))
        for fault in faults
    )


def explained(status: int, text: str) -> str:
    return f"answered {status}: {quoted(text, 400)}." if text else f"answered {status}."
