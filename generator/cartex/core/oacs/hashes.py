"""OACS's hashes: SHA-256 of JSON as Python writes it, which is not RFC 8785."""

import re
from collections.abc import Iterator
from typing import Any

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, error, info, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.oacs import models
from cartex.core.oacs.records import (
    AUDIT,
    CAPSULE,
    EVIDENCE,
    EXPORT,
    GRANT,
    MEMORY,
    RULE,
    TYPES,
    Record,
)
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject


def oacs_hash(value: Any) -> str:
    return sha256_hex(jsontext.compact(value))


def _without(data: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in data.items() if key not in keys}


def seal_capsule(fields: JsonObject) -> JsonObject:
    """All nineteen keys with a fresh checksum: the one form that every OACS checker accepts."""
    capsule = models.ContextCapsule.read(fields | {"checksum": ""}).model_dump()
    return capsule | {"checksum": oacs_hash(_without(capsule, "checksum"))}


def hash_findings(record: Record) -> Iterator[Finding]:
    data, where = record.data, record.where
    recorded = data.get("content_hash")
    if record.type == CAPSULE:
        yield from _capsule(record)
    elif record.type == EXPORT:
        integrity = data.get("integrity")
        recorded = integrity.get("payload_checksum") if isinstance(integrity, dict) else None
        if recorded != oacs_hash(data.get("capsule")):
            yield _mismatch("payload_checksum", "integrity")
    elif record.type == EVIDENCE:
        if not re.fullmatch("[0-9a-f]{64}", str(recorded)):
            yield warning(
                "hash-absent", "Its content_hash is no SHA-256, so it can't be checked.", where
            )
        elif recorded != oacs_hash(data.get("public_payload", {})):
            yield _mismatch("content_hash", where)
    elif record.type in (MEMORY, RULE, GRANT) and not recorded:
        yield info("hash-absent", "It has no content_hash to check.", where)
    elif record.type == MEMORY:
        memory, content = record.view(models.MemoryRecord), data.get("content")
        if isinstance(content, dict):
            filled = _as_written(memory.content.model_dump(), content) if memory else None
            yield from _sealed(
                content, recorded, "content_hash", models.MemoryContent, filled, where
            )
    elif record.type in (RULE, GRANT, AUDIT):
        fields = _without(data, "content_hash")
        yield from _sealed(fields, recorded, "content_hash", TYPES[record.type], None, where)


def _as_written(filled: Any, written: Any) -> Any:
    """`filled`, with each number as it was written: the model would turn `1` into `1.0`."""
    if isinstance(filled, dict):
        return {
            key: _as_written(value, written[key]) if key in written else value
            for key, value in filled.items()
        }
    if isinstance(filled, list):
        return [_as_written(*pair) for pair in zip(filled, written, strict=True)]
    return written


def _sealed(
    fields: JsonObject,
    recorded: object,
    label: str,
    model: Any,
    filled: JsonObject | None,
    where: str,
) -> Iterator[Finding]:
    """`acs` hashes `filled`: the fields with their defaults, and without keys it doesn't know."""
    if recorded == oacs_hash(fields):
        return
    added = [key for key in fields if key not in model.model_fields]
    if recorded != oacs_hash(_without(fields, *added)) and (
        not filled or recorded != oacs_hash(filled)
    ):
        yield _mismatch(label, where)
    elif added:
        message = (
            f"{listing(map(quoted, added))} was added after sealing; the {label} doesn't cover it."
        )
        yield error("field-added", message, where)


def _capsule(record: Record) -> Iterator[Finding]:
    """OACS's checker hashes a capsule as written, and `acs` as it would write it. Either will do."""
    fields, recorded = _without(record.data, "checksum"), record.data.get("checksum")
    capsule = record.view(models.ContextCapsule)
    filled = _without(capsule.model_dump(), "checksum") if capsule else None
    faults = list(
        _sealed(fields, recorded, "checksum", models.ContextCapsule, filled, record.where)
    )
    yield from faults
    if capsule and not faults:
        all_boolean = all(isinstance(value, bool) for value in capsule.permissions.values())
        if oacs_hash(fields) != oacs_hash(filled) or not all_boolean:
            message = (
                "The checksum holds, but some OACS tools will refuse this capsule. They agree only "
                "on all 19 keys, an integer budget and boolean permissions."
            )
            yield warning("capsule-form", message, record.where)


def _mismatch(label: str, where: str) -> Finding:
    message = (
        f"The {label} doesn't match. The record changed after sealing, if only from 1.0 to 1, "
        "as happens in JavaScript or jq. Export it again."
    )
    return error("hash-mismatch", message, where)
