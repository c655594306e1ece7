"""Put Markdown and text files into a capsule, each as one OACS memory record.

A capsule is context for an agent in the OACS format, and names its records by id. This module is
given the files' bytes, and touches no file or network.
"""

from dataclasses import replace
from datetime import datetime

from cartex.core.artifacts.capsule.bundling import choose_capsule, require_current
from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import printable
from cartex.core.base.tokens import estimate_tokens
from cartex.core.oacs.checks import check_record
from cartex.core.oacs.hashes import oacs_hash, seal_capsule
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.models import MemoryContent, MemoryRecord
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import CAPSULE, EXPORT, MEMORY, Record
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode, decode_any, is_binary

_TEXT_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".log")


def is_text_file(name: str, data: bytes) -> bool:
    """Return whether a file is to be bundled as text, and not read as OACS records.

    JSON is read as records whatever its name. So is a file that only starts like JSON and is not
    named as text, so that a damaged export is reported.
    """
    if name.lower().endswith(".json") or data.startswith(SQLITE_MAGIC):
        return False
    if not decode_any(data).lstrip().startswith(("{", "[")):
        return True
    try:
        jsontext.parse(data, allow_nan=True)
    except jsontext.InvalidJson:
        return name.lower().endswith(_TEXT_SUFFIXES)
    return False


def text_record(name: str, data: bytes) -> Record:
    """Return a memory that holds a file's name on its first line, and then the file's text.

    Raise `Refused` if the file is too large, is not text, or holds a secret.
    """
    LIMITS.enforce("capsule_text_bytes", len(data), "The file's size")
    if is_binary(data):
        raise Refused(error("not-text", "The file is binary. A capsule holds only text."))
    text = decode(data, may_hold_markup=True).replace("\r\n", "\n").rstrip()
    content = MemoryContent(text=f"{printable(name)}\n{text}", kind="document").model_dump()
    digest = oacs_hash(content)
    fields = {
        "id": f"mem_{digest[:32]}",
        "memory_type": "document",
        "depth": 2,
        "lifecycle_status": "active",
        "status": "active",
        "namespace": "default",
        "scope": [],
        "content": content,
        "content_hash": digest,
    }
    record = Record(MEMORY, fields)
    # A record's id and fields mean nothing to the file's author, so the caller names the file.
    refuse_errors(replace(finding, where="") for finding in leak_findings(record))
    return record


def with_texts(
    records: list[Record], texts: list[Record], purpose: str, now: datetime, capsule_id: str | None
) -> list[Record]:
    """Return `records` and `texts`, with one capsule among them, which names the `texts` too.

    The capsule among `records` is extended under a new id. If they hold none, a new one is made for
    `purpose`, and names their active memories. Raise `Refused` if the old capsule is invalid.
    """
    fields: JsonObject
    if capsule_id or any(record.type == CAPSULE for record in records):
        chosen, added = choose_capsule(records, capsule_id), texts
        fields = require_current(chosen, now).model_dump()
        exports = [r for r in records if r.type == EXPORT and r.data.get("capsule") == chosen.data]
        refuse_errors(finding for export in exports for finding in check_record(export))
    else:
        refuse_errors(fault for record in records for fault in record.schema_faults)
        added = [*records, *texts]
        fields = {"version": "0.1", "capsule_type": "context_capsule", "purpose": purpose}
        fields |= {"scope": [], "token_budget": 0, "permissions": {}}
        fields |= {"included_memories": [], "evidence_refs": []}
    memories = {m.id: m for m in valid_records(added, MemoryRecord) if m.is_active}
    given_ids = {record.id for record in records}
    for memory in memories.values():
        fields["included_memories"].append(memory.id)
        fields["evidence_refs"] += given_ids.intersection(memory.evidence_refs)
        fields["token_budget"] += estimate_tokens(memory.content.text)
    fields["evidence_refs"] = sorted(set(fields["evidence_refs"]))
    capsule = seal_capsule(fields | {"id": f"ctx_{oacs_hash(fields)[:32]}"})
    others = [record for record in records if record.type not in (CAPSULE, EXPORT)]
    return [Record(CAPSULE, capsule), *others, *texts]
