"""The current time, and the time to record in what Cartex writes.

This module reads the system clock and `SOURCE_DATE_EPOCH`, the environment variable with which
reproducible builds fix their timestamps.
"""

import os
from datetime import UTC, datetime

from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted


def now() -> datetime:
    """Return the real time in UTC. Use it for checks, such as whether a signature has expired."""
    return datetime.now(UTC)


def is_fixed() -> bool:
    """Return whether `SOURCE_DATE_EPOCH` is set, which asks for reproducible output."""
    return bool(os.environ.get("SOURCE_DATE_EPOCH", "").strip())


def stamp() -> datetime:
    """Return the time to record in output: `SOURCE_DATE_EPOCH` if it is set, or else now.

    Raise `UsageError` if the variable is not a number of whole seconds since 1970.
    """
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not fixed:
        return now()
    try:
        if fixed.isdigit():
            return datetime.fromtimestamp(int(fixed), UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise UsageError(f"SOURCE_DATE_EPOCH is {quoted(fixed)}. It must be whole seconds since 1970.")
