"""The typed results that the library returns and that `--json` prints."""

from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from typing import Any

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding
from cartex.core.base.kinds import KINDS
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.trust.labels import Trust


class Integrity(StrEnum):
    INTACT = "intact"
    TAMPERED = "tampered"
    UNSIGNED = "unsigned"
    MALFORMED = "malformed"


def plain(value: Any) -> Any:
    """`value` as the dicts, lists and scalars of JSON."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, StrEnum) else value


class Reportable:
    def to_json(self) -> JsonObject:
        result: JsonObject = plain(self)
        return result


@dataclass(frozen=True, slots=True)
class Identity:
    publisher: str | None = None
    id: str | None = None
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Reportable):
    """What `verify` found. The names and the key are filled only when a signature covers them."""

    ok: bool
    kind: str | None
    integrity: Integrity
    trust: Trust
    trust_reason: str
    publisher: str | None = None
    id: str | None = None
    version: str | None = None
    digest: str | None = None
    """Always computed from the content."""
    keyid: str | None = None
    signed_at: str | None = None
    claims: Identity | None = None
    """What a file that is not intact says it is."""
    findings: tuple[Finding, ...] = ()

    @property
    def coordinate(self) -> Coordinate | None:
        """The release that the signature names, whoever made it."""
        if self.kind in KINDS and self.publisher and self.id and self.version:
            return Coordinate(self.kind, self.publisher, self.id, self.version)
        return None
