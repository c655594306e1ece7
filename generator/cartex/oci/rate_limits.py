"""Wait until the rate limit of an OCI registry, or of its token server, lets a request through.

`cartex.system.http` retries a request for a few seconds. A push makes thousands of requests, and
can meet a limit that lasts for minutes, so this module waits as long as its caller allows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import httpx
import tenacity

from cartex.system import http

_BACKOFF = tenacity.wait_exponential(multiplier=2, max=60)


@dataclass(frozen=True, slots=True)
class RateLimitPolicy:
    """How long one request waits for a rate limit, and who is told about it."""

    max_seconds: float = 60
    """The limit on the sum of this module's pauses for one request."""
    on_wait: Callable[[str, float], None] | None = None
    """This is called before each pause, with the host and the length of the pause in seconds."""

    def send(
        self, client: httpx.Client, build_request: Callable[[], httpx.Request]
    ) -> httpx.Response:
        """Send a request like `http.send`, and repeat it while the server limits the rate.

        If the next pause would take too long, return the limiting response at once.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(is_rate_limit),
            wait=lambda state: http.retry_after(_response(state)) or _BACKOFF(state),
            stop=lambda state: state.idle_for + state.upcoming_sleep > self.max_seconds,
            before_sleep=self._announce,
            retry_error_callback=http.last_result,
        )
        return retrying(http.send, client, build_request)

    def _announce(self, state: tenacity.RetryCallState) -> None:
        response = _response(state)
        response.close()
        if self.on_wait:
            self.on_wait(response.url.netloc.decode(), state.upcoming_sleep)


def is_rate_limit(response: httpx.Response) -> bool:
    """Return whether a response asks the client to slow down. Some servers say so with a 403."""
    status = response.status_code
    return status == 429 or (status == 403 and "Retry-After" in response.headers)


def _response(state: tenacity.RetryCallState) -> httpx.Response:
    response = http.last_result(state)
    assert isinstance(response, httpx.Response)
    return response
