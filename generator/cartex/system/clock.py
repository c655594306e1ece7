"""The real time, for judging; and the time to write, which `SOURCE_DATE_EPOCH` can fix."""

import os
from datetime import UTC, datetime

from cartex.core.base.findings import UsageError
from cartex.core.base.messages import quoted


def now() -> datetime:
    return datetime.now(UTC)


def stamp() -> datetime:
    fixed = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if not fixed:
        return now()
    try:
        if fixed.isdigit():
            return datetime.fromtimestamp(int(fixed), UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise UsageError(f"SOURCE_DATE_EPOCH is {quoted(fixed)}. It must be whole seconds since 1970.")
