"""The schema of a capsule bundle. This module only defines data types.

A bundle is a signed JSON file that holds a capsule, which is context for an agent in the OACS
format, and the records that the capsule names.
"""

from typing import Literal

from cartex.core.artifacts.discovery import Discoverable
from cartex.core.parsing.models import NoNullModel


class BundledRecord(NoNullModel):
    """One record that the capsule names, with its OACS type."""

    type: Literal[
        "memory_record",
        "evidence_ref",
        "rule_manifest",
        "skill_manifest",
        "tool_binding",
        "audit_event",
    ]
    text: str
    """The record's JSON, as text.

    OACS's hashes distinguish `1.0` from `1`, but the canonical JSON that is signed (JCS) doesn't.
    """


class Bundle(Discoverable):
    """An OACS capsule with the records that it names."""

    schema_version: Literal["cartex.capsule/1"]
    capsule: str
    """The capsule's JSON, as text."""
    records: list[BundledRecord]
