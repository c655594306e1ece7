"""RFC 3339 times. They are compared as instants, never as strings."""

import re
from contextlib import suppress
from datetime import UTC, datetime

_RFC3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)


def parse_time(value: object) -> datetime | None:
    """The instant that `value` names, or None if it isn't an RFC 3339 time."""
    if not isinstance(value, str) or not _RFC3339.fullmatch(value):
        return None
    try:
        return datetime.fromisoformat(value).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def time_advice(text: str) -> str:
    """How to write a time that `parse_time` refuses."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip().upper().replace(" UTC", "Z"))
        if moment.tzinfo is None:
            return f"Add its time zone: in UTC, it is {moment.isoformat()}Z"
        if parse_time(mended := moment.isoformat().replace("+00:00", "Z")):
            return f"Write it as {mended}"
    return "Write it like 2026-01-31T12:00:00Z"


def format_time(moment: datetime) -> str:
    """UTC with milliseconds, as the ACX reference writes it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
