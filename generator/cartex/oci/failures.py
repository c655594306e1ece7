"""The errors with which an OCI registry turns a request down, and the advice for each.

This module sorts a response that the caller has already read. It sends no request.
"""

import re

import httpx

from cartex.core.base.findings import Refused, Unreachable, error
from cartex.oci.rate_limits import is_rate_limit
from cartex.oci.replies import explained

_UNKNOWN_MEDIA_TYPE = re.compile(
    r"(unknown|unsupported|invalid)[\w .]{0,20}(media|artifact) ?type"
    r"|(media|artifact) ?type.{0,120}(not (allowed|supported)|is not one of)",
    re.IGNORECASE,
)
_RATE_LIMIT = re.compile(r"too ?many ?requests|rate.?(limit|exceeded)", re.IGNORECASE)


class Denied(Refused):
    """The OCI registry denied access."""


class Rejected(Refused):
    """The OCI registry rejected a request, for a reason other than access or a transient error."""

    status: int = 0
    """The response's HTTP status."""


class MediaTypeRejected(Rejected):
    """The OCI registry accepts only the media types on its list, and a manifest has another."""


class RepositoryRejected(Rejected):
    """The OCI registry has no repository of that name, and won't create it."""


class RangesUnsupported(Exception):
    """The OCI registry sends a blob only as a whole."""


def denied(message: str, where: str = "") -> Denied:
    """Return the error to raise when an OCI registry denies access."""
    return Denied(error("registry-denied", f"The OCI registry denied access. {message}", where))


def temporary_failure(sender: str, response: httpx.Response, text: str) -> Unreachable | None:
    """Return the error for a response that may be different later, or None for any other."""
    status = response.status_code
    if is_rate_limit(response) or _RATE_LIMIT.search(text):
        return Unreachable(
            f"{sender} {explained(status, text)} Its rate limit was reached. Try again later."
        )
    if status >= 500 or status == 408:
        return Unreachable(f"{sender} {explained(status, text)} Try again later.")
    return None


def rejection(status: int, text: str, where: str) -> Rejected:
    """Return the error for a response that rejects a request for good. `text` is its body."""
    message = f"The OCI registry {explained(status, text)}"
    rejected: Rejected
    if _UNKNOWN_MEDIA_TYPE.search(text):
        message += (
            " It allows only the media types that it knows."
            " To publish there, push with --standard-media-types."
        )
        rejected = MediaTypeRejected(error("media-type-refused", message, where))
    elif "NAME_UNKNOWN" in text or "NAME_INVALID" in text:
        message += " Check the repository's name, or create it first."
        rejected = RepositoryRejected(error("registry-refused", message, where))
    else:
        rejected = Rejected(error("registry-refused", message, where))
    rejected.status = status
    return rejected
