"""HTTP with a limit on everything: time, retries and size."""

import os
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path

import httpx

from cartex import __version__
from cartex.core.base.findings import Unreachable, UsageError
from cartex.system import clock

_ATTEMPTS, _CONNECT_ATTEMPTS = 4, 3
_CONNECT_SECONDS, _SILENCE_SECONDS, _LONGEST_WAIT = 2.5, 30, 60
_SLOWEST_RATE = 2000  # Bytes a second. A server that drips slower is holding us on purpose.
_PASSING = (408, 429, 500, 502, 503, 504)


class TooLarge(Exception):
    """The body went on past the size that was expected."""


def new_client(ca_file: Path | None = None) -> httpx.Client:
    """Proxies come from the environment. No cookie is kept: some registries refuse their own."""
    if not ca_file and (named := os.environ.get("SSL_CERT_FILE")):
        ca_file = Path(named)
    try:
        trust = ssl.create_default_context(cafile=ca_file) if ca_file else True
    except OSError as problem:
        raise UsageError(f"Can't use {ca_file} as a certificate authority: {problem}.") from None
    try:
        return httpx.Client(
            verify=trust,
            timeout=httpx.Timeout(_SILENCE_SECONDS, connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"cartex/{__version__}"},
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )
    except ImportError:
        raise UsageError("A SOCKS proxy is set. That needs the package httpx[socks].") from None
    except (ValueError, httpx.InvalidURL):  # Its text could quote a password.
        raise UsageError(
            "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY is not valid. Write a proxy as http://HOST:PORT."
        ) from None


def send(client: httpx.Client, build: Callable[[], httpx.Request]) -> httpx.Response:
    """The response, with its body unread. httpx drops credentials on a redirect to another origin."""
    attempt = 0
    while True:
        attempt += 1
        try:
            request, pause = build(), 0.1 * 2**attempt
        except (httpx.InvalidURL, UnicodeError) as problem:
            raise Unreachable(f"The address is not valid: {problem}.") from None
        try:
            response = client.send(
                request, stream=True, follow_redirects=request.method in ("GET", "HEAD")
            )
        except httpx.HTTPError as problem:
            most = (
                _CONNECT_ATTEMPTS
                if isinstance(problem, httpx.ConnectError | httpx.TimeoutException)
                else _ATTEMPTS
            )
            if attempt >= most or "SSL" in str(problem):
                raise unreachable(request.url, problem) from None
        else:
            pause = _retry_after(response) or pause
            if (
                response.status_code not in _PASSING
                or attempt >= _ATTEMPTS
                or pause > _LONGEST_WAIT
            ):
                return response
            response.close()
        time.sleep(pause)


def unreachable(url: httpx.URL, problem: Exception) -> Unreachable:
    reason = str(problem) or type(problem).__name__
    if "CERTIFICATE_VERIFY" in reason:
        reason += (
            ". If it has a private certificate authority, name that with --ca-file or SSL_CERT_FILE"
        )
    elif "SSL" in reason:
        reason += ". If it has no TLS, pass --plain-http"
    return Unreachable(f"Can't reach {url.netloc.decode()}: {reason}.")


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError, TypeError):
        return max(
            0.0,
            float(value)
            if value.isdigit()
            else (parsedate_to_datetime(value) - clock.now()).total_seconds(),
        )
    return 0


def chunks(response: httpx.Response, most: int) -> Iterator[bytes]:
    received, start = 0, time.monotonic()
    with closing(response):
        try:
            for chunk in response.iter_bytes():
                received += len(chunk)
                if received > most:
                    raise TooLarge
                if time.monotonic() - start > _SILENCE_SECONDS + received / _SLOWEST_RATE:
                    raise httpx.ReadTimeout("it sends too slowly")
                yield chunk
        except httpx.HTTPError as problem:
            raise unreachable(response.url, problem) from None


def body(response: httpx.Response, most: int) -> bytes:
    return b"".join(chunks(response, most))
