"""Parse and format RFC 3339 times, such as 2026-01-31T12:00:00Z. Nothing here reads the clock.

Always compare parsed times, never the strings, because one instant can be written in many ways.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime

_RFC3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def parse_time(value: object) -> datetime | None:
    """Return the time in UTC, or None if `value` isn't an RFC 3339 time."""
    if not isinstance(value, str) or not _RFC3339.fullmatch(value):
        return None
    try:
        return datetime.fromisoformat(value).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def time_advice(text: str) -> str:
    """Return advice on how to correct a time that `parse_time` doesn't accept."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
        if moment.tzinfo is None:
            return f"Add its time zone: in UTC, it is {moment.isoformat()}Z"
        if parse_time(corrected := moment.isoformat().replace("+00:00", "Z")):
            return f"Write it as {corrected}"
    return "Write it like 2026-01-31T12:00:00Z"


def format_time(moment: datetime) -> str:
    """Write a time in UTC with milliseconds, as ACX's reference implementation does."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
