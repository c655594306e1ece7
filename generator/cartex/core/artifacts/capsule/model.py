"""The shape of a capsule bundle."""

from typing import Literal

from cartex.core.artifacts.discovery import Discoverable
from cartex.core.parsing.models import NoNullModel


class BundledRecord(NoNullModel):
    type: Literal[
        "memory_record",
        "evidence_ref",
        "rule_manifest",
        "skill_manifest",
        "tool_binding",
        "audit_event",
    ]
    text: str
    """The record's JSON. It stays text because OACS's hashes tell `1.0` from `1`, and JCS doesn't."""


class Bundle(Discoverable):
    """An OACS capsule with the records that it names."""

    schema_version: Literal["cartex.capsule/1"]
    capsule: str
    """The capsule's JSON."""
    records: list[BundledRecord]
