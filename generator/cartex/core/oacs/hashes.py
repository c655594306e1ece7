"""Compute and check the hashes that OACS records carry of their own content.

OACS is a JSON format for the context that agents share, and `acs` is its own program. To seal a
record is to store its hash in it. The hash has no key, so it detects accidents but not forgery.

The hash is SHA-256 of compact JSON as Python writes it. That is not the canonical JSON of RFC 8785:
`1.0` and `1` give different hashes. Nothing here touches a file or the network.
"""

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
from cartex.core.parsing.models import Model


def oacs_hash(value: Any) -> str:
    """Return the hash that OACS gives a JSON value, as 64 hex digits."""
    return sha256_hex(jsontext.compact(value))


def _without(data: JsonObject, *keys: str) -> JsonObject:
    return {key: value for key, value in data.items() if key not in keys}


def seal_capsule(fields: JsonObject) -> JsonObject:
    """Return a capsule with defaults for its missing keys, and with a new checksum.

    Only a capsule with all 19 keys is accepted by every OACS tool. Raise `Refused` if `fields` is
    not a valid capsule.
    """
    capsule = models.ContextCapsule.read(fields | {"checksum": ""}).model_dump()
    return capsule | {"checksum": oacs_hash(_without(capsule, "checksum"))}


def hash_findings(record: Record) -> Iterator[Finding]:
    """Yield a finding if the record's hash is wrong or absent, or doesn't cover all that it should.

    Each type of record hashes a different part of itself, and some types have no hash to check.
    """
    data, where = record.data, record.where
    stored_hash = data.get("content_hash")
    if record.type == CAPSULE:
        yield from _capsule_findings(record)
    elif record.type == EXPORT:
        integrity = data.get("integrity")
        stored_hash = integrity.get("payload_checksum") if isinstance(integrity, dict) else None
        if stored_hash != oacs_hash(data.get("capsule")):
            yield _mismatch("payload_checksum", "integrity")
    elif record.type == EVIDENCE:
        if not re.fullmatch("[0-9a-f]{64}", str(stored_hash)):
            message = "The record's content_hash is not a SHA-256 hash, so it can't be checked."
            yield warning("hash-absent", message, where)
        elif stored_hash != oacs_hash(data.get("public_payload", {})):
            yield _mismatch("content_hash", where)
    elif record.type in (MEMORY, RULE, GRANT) and not stored_hash:
        yield info("hash-absent", "The record has no content_hash to check.", where)
    elif record.type == MEMORY:
        yield from _memory_findings(record)
    elif record.type in (RULE, GRANT, AUDIT):
        fields = _without(data, "content_hash")
        yield from _compare_hash(record, "content_hash", fields, TYPES[record.type])


def _memory_findings(record: Record) -> Iterator[Finding]:
    """Check a memory's hash, which covers only its `content`."""
    content = record.data.get("content")
    if not isinstance(content, dict):
        return
    memory = record.as_model(models.MemoryRecord)
    with_defaults = _restore_values(memory.content.model_dump(), content) if memory else None
    yield from _compare_hash(record, "content_hash", content, models.MemoryContent, with_defaults)


def _restore_values(dumped: Any, original: Any) -> Any:
    """Return a model's dump with each value put back as it was in `original`, where it was given.

    The model turns `1` into `1.0`, which would change the hash.
    """
    if isinstance(dumped, dict):
        return {
            key: _restore_values(value, original[key]) if key in original else value
            for key, value in dumped.items()
        }
    if isinstance(dumped, list):
        return [_restore_values(*pair) for pair in zip(dumped, original, strict=True)]
    return original


def _capsule_findings(record: Record) -> Iterator[Finding]:
    """Check a capsule's checksum, and warn if OACS's tools would disagree about the capsule.

    OACS's conformance checker hashes a capsule as it is written, while `acs` first fills in the
    defaults. Either checksum is accepted.
    """
    fields = _without(record.data, "checksum")
    capsule = record.as_model(models.ContextCapsule)
    with_defaults = _without(capsule.model_dump(), "checksum") if capsule else None
    faults = list(_compare_hash(record, "checksum", fields, models.ContextCapsule, with_defaults))
    yield from faults
    if capsule and not faults:
        all_boolean = all(isinstance(value, bool) for value in capsule.permissions.values())
        if oacs_hash(fields) != oacs_hash(with_defaults) or not all_boolean:
            message = (
                "The checksum is correct, but some OACS tools will refuse this capsule. To suit them "
                "all, it needs all 19 keys, an integer token_budget and boolean permissions."
            )
            yield warning("capsule-form", message, record.where)


def _compare_hash(
    record: Record,
    hash_key: str,
    fields: JsonObject,
    model: type[Model],
    with_defaults: JsonObject | None = None,
) -> Iterator[Finding]:
    """Compare the hash that the record stores under `hash_key` with the hash of `fields`.

    The hash of `with_defaults` is accepted too, because that is the form that `acs` hashes: it has
    the defaults of `model`, and no unknown keys. If the hash matches only once the unknown keys are
    left out, they are reported as added later.
    """
    stored_hash = record.data.get(hash_key)
    if stored_hash == oacs_hash(fields):
        return
    unknown_keys = [key for key in fields if key not in model.model_fields]
    other_forms = [_without(fields, *unknown_keys)]
    if with_defaults:
        other_forms.append(with_defaults)
    if not any(stored_hash == oacs_hash(form) for form in other_forms):
        yield _mismatch(hash_key, record.where)
    elif unknown_keys:
        message = (
            f"The {hash_key} doesn't cover {listing(map(quoted, unknown_keys))}, "
            "which must have been added after it was computed."
        )
        yield error("field-added", message, record.where)


def _mismatch(hash_key: str, where: str) -> Finding:
    message = (
        f"The {hash_key} doesn't match, so the record changed after it was hashed. Even a change "
        "from 1.0 to 1 counts, which JavaScript or jq can make. Export the record again."
    )
    return error("hash-mismatch", message, where)
