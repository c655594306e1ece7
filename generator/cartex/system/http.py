"""Send HTTP requests with timeouts, a bounded number of retries, and a limit on the body's size.

This module contacts the URLs that its callers give it, and those that they redirect to. It reads
the proxy environment variables, `SSL_CERT_FILE` and a certificate authority's file. It writes no
file.
"""

import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path

import httpx
import tenacity

from cartex import __version__
from cartex.core.base.findings import Unreachable, UsageError
from cartex.system import clock
from cartex.system.proxies import ProxyTransport

_MAX_ATTEMPTS = 4
_MAX_CONNECT_ATTEMPTS = 3  # This applies after a failure to connect, and after any timeout.
_CONNECT_SECONDS = 2.5
_IDLE_SECONDS = 30
_MAX_PAUSE_SECONDS = 60
_MIN_BYTES_PER_SECOND = 2000  # Without a minimum, a server could keep a download open for ever.
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_BACKOFF = tenacity.wait_exponential(multiplier=0.2)


class TooLarge(Exception):
    """A response's body is longer than the caller allowed."""


@dataclass(frozen=True, slots=True)
class _SendFailure:
    """A request to `url` that got no response."""

    url: httpx.URL
    problem: httpx.HTTPError


def new_client(ca_file: Path | None = None) -> httpx.Client:
    """Return an HTTP client with Cartex's timeouts, which uses the environment's proxies.

    If `ca_file` or `SSL_CERT_FILE` names a certificate authority, only that one is trusted. The
    client keeps no cookies, because some OCI registries reject requests that send theirs back.
    Raise `UsageError` if the certificate file can't be used.
    """
    if not ca_file and (named := os.environ.get("SSL_CERT_FILE")):
        ca_file = Path(named)
    try:
        trust = (
            ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
        )
    except OSError as problem:
        raise UsageError(f"Can't use {ca_file} as a certificate authority: {problem}.") from None
    return httpx.Client(
        transport=ProxyTransport(trust),
        trust_env=False,
        timeout=httpx.Timeout(_IDLE_SECONDS, connect=_CONNECT_SECONDS),
        headers={"User-Agent": f"cartex/{__version__}"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


def send(client: httpx.Client, build_request: Callable[[], httpx.Request]) -> httpx.Response:
    """Send a request, retry it after transient failures, and return the last response unread.

    The response may have any status. Raise `Unreachable` if the last attempt got no response.
    `build_request` is called for each attempt, because a streamed body can be sent only once. Only
    GET and HEAD follow redirects, and httpx drops credentials on a redirect to another origin.
    """
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(_is_transient),
        wait=_pause_seconds,
        stop=_should_give_up,
        before_sleep=_close_response,
        retry_error_callback=last_result,
    )
    result = retrying(_send_once, client, build_request)
    if isinstance(result, _SendFailure):
        raise unreachable(result.url, result.problem)
    return result


def last_result(state: tenacity.RetryCallState) -> object:
    """Return what the latest attempt returned. This is a callback for tenacity."""
    assert state.outcome
    return state.outcome.result()


def _close_response(state: tenacity.RetryCallState) -> None:
    """Close the latest attempt's response, if it got one, to free its connection."""
    result = last_result(state)
    if isinstance(result, httpx.Response):
        result.close()


def _send_once(
    client: httpx.Client, build_request: Callable[[], httpx.Request]
) -> httpx.Response | _SendFailure:
    try:
        request = build_request()
    except (httpx.InvalidURL, UnicodeError) as problem:
        raise Unreachable(f"The address is not valid: {problem}.") from None
    try:
        return client.send(request, stream=True, follow_redirects=request.method in ("GET", "HEAD"))
    except httpx.HTTPError as problem:
        return _SendFailure(request.url, problem)


def _is_transient(result: httpx.Response | _SendFailure) -> bool:
    """Return whether another attempt might succeed. A TLS error would only happen again."""
    if isinstance(result, _SendFailure):
        if isinstance(result.problem, httpx.ProxyError):  # Its text starts with the proxy's status.
            return str(result.problem).startswith(tuple(map(str, _TRANSIENT_STATUSES)))
        return "SSL" not in str(result.problem)
    return result.status_code in _TRANSIENT_STATUSES


def _pause_seconds(state: tenacity.RetryCallState) -> float:
    """Return the pause that the server asked for, or else one that doubles with each attempt."""
    result = last_result(state)
    requested = retry_after(result) if isinstance(result, httpx.Response) else 0
    return requested or _BACKOFF(state)


def _should_give_up(state: tenacity.RetryCallState) -> bool:
    """Return whether the attempts are used up, or the server asked for too long a pause."""
    result = last_result(state)
    problem = result.problem if isinstance(result, _SendFailure) else None
    if isinstance(problem, httpx.ConnectError | httpx.TimeoutException):
        return state.attempt_number >= _MAX_CONNECT_ATTEMPTS
    return state.attempt_number >= _MAX_ATTEMPTS or state.upcoming_sleep > _MAX_PAUSE_SECONDS


def retry_after(response: httpx.Response) -> float:
    """Return the seconds that the Retry-After header asks for, or 0 if it is absent or invalid."""
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError):
        if value.isdigit():
            return float(value)
        return max(0.0, (parsedate_to_datetime(value) - clock.now()).total_seconds())
    return 0


def unreachable(url: httpx.URL, problem: Exception) -> Unreachable:
    """Return the error to raise for a failed connection, with advice if TLS was the cause."""
    reason = str(problem) or type(problem).__name__
    if "CERTIFICATE_VERIFY" in reason:
        reason += (
            ". If it has a private certificate authority, name that with --ca-file or SSL_CERT_FILE"
        )
    elif "SSL" in reason:
        reason += ". If it has no TLS, pass --plain-http"
    return Unreachable(f"Can't reach {url.netloc.decode()}: {reason}.")


def chunks(response: httpx.Response, max_bytes: int) -> Iterator[bytes]:
    """Yield a response's body in pieces, and then close the response.

    Raise `TooLarge` if it exceeds `max_bytes`, and `Unreachable` if the connection fails or is too
    slow.
    """
    received, start = 0, time.monotonic()
    with closing(response):
        try:
            for chunk in response.iter_bytes():
                received += len(chunk)
                if received > max_bytes:
                    raise TooLarge
                if time.monotonic() - start > _IDLE_SECONDS + received / _MIN_BYTES_PER_SECOND:
                    raise httpx.ReadTimeout("it sends too slowly")
                yield chunk
        except httpx.HTTPError as problem:
            raise unreachable(response.url, problem) from None


def body(response: httpx.Response, max_bytes: int) -> bytes:
    """Return a response's whole body. It raises the same errors as `chunks`."""
    return b"".join(chunks(response, max_bytes))
