"""The result of verifying an artifact, and the conversion of any result to JSON.

The library returns these dataclasses, and `--json` prints them. Their field names are therefore
JSON keys that users rely on.
"""

from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from typing import Any

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding
from cartex.core.base.kinds import KINDS
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.trust.labels import Trust


class Integrity(StrEnum):
    """Whether a signature covers exactly the content. It says nothing about who signed."""

    INTACT = "intact"
    TAMPERED = "tampered"
    UNSIGNED = "unsigned"
    MALFORMED = "malformed"
    INCOMPLETE = "incomplete"
    """An Exchange lacks files, and nothing was found to be changed."""


def plain(value: Any) -> Any:
    """Convert dataclasses, tuples and enums, at any depth, to the types that JSON has."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, StrEnum) else value


class Reportable:
    """A base class that lets a dataclass be converted to JSON."""

    def to_json(self) -> JsonObject:
        """Return the fields as a JSON object, as `--json` prints them."""
        result: JsonObject = plain(self)
        return result


@dataclass(frozen=True, slots=True)
class Identity:
    """The publisher, id and version that an artifact gives itself. Any may be missing."""

    publisher: str | None = None
    id: str | None = None
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Reportable):
    """The result of `verify`: whether the artifact is intact, and who signed it.

    The publisher, id, version, keyid and signing time are set only if a signature covers them.
    """

    ok: bool
    kind: str | None
    integrity: Integrity
    trust: Trust
    trust_reason: str
    publisher: str | None = None
    id: str | None = None
    version: str | None = None
    digest: str | None = None
    """The digest is always computed from the content, never taken from the file."""
    keyid: str | None = None
    signed_at: str | None = None
    claims: Identity | None = None
    """The name that a file which is not intact gives itself. Nothing vouches for it."""
    findings: tuple[Finding, ...] = ()

    @property
    def coordinate(self) -> Coordinate | None:
        """Return the name of the signed release, or None. The signer may be untrusted."""
        if self.kind in KINDS and self.publisher and self.id and self.version:
            return Coordinate(self.kind, self.publisher, self.id, self.version)
        return None
