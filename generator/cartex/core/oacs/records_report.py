"""Check files of OACS records and report on each file, as `cartex capsule inspect` does.

OACS is a JSON format for the context that agents share. Its program, `acs`, keeps records in a
database called a store. Records refer to each other by id, and a reference may point into any of the
files that are given together. The caller supplies their bytes, so nothing here opens a file or a
store, or uses the network.
"""

import base64
import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cartex.core.artifacts.description import Section, table
from cartex.core.base.findings import Finding, Refused, UsageError, error, info, passes, warning
from cartex.core.base.messages import count, listing
from cartex.core.oacs import models
from cartex.core.oacs.capsule_contents import CapsuleContents, explain, summarise
from cartex.core.oacs.checks import check_record, expiry_findings
from cartex.core.oacs.grants import may_read
from cartex.core.oacs.hashes import hash_findings
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.reading import RecordFile, read_record_file, valid_records
from cartex.core.oacs.records import AUDIT, CAPSULE, EVIDENCE, TOOL, TYPES, Record
from cartex.core.parsing import jsontext
from cartex.core.parsing.text import decode_any, refuse_stand_in
from cartex.core.reports import Report, Reportable
from cartex.core.trust.context import Context

_IdsByType = dict[str, set[str | None]]
"""The ids of the records that a reference may point to, for each type of which any was given."""


@dataclass(frozen=True, slots=True)
class RecordSummary:
    """A record's type, its id and its main text."""

    type: str
    id: str | None
    summary: str


@dataclass(frozen=True, slots=True)
class MemoryAccess:
    """Whether one actor may read one memory, and why."""

    actor: str
    memory: str
    allowed: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class RecordsReport(Reportable):
    """What `capsule inspect` found in one file."""

    ok: bool
    type: str | None = None
    """The type of the file's first record, as the name of its OACS schema."""
    records: list[RecordSummary] = field(default_factory=list)
    capsules: list[CapsuleContents] = field(default_factory=list)
    access: list[MemoryAccess] = field(default_factory=list)
    """Who may read each of the file's memories, under the grants in all the files."""
    bundle: Report | None = None
    """The result of verifying the file, if it is a signed bundle."""
    findings: tuple[Finding, ...] = ()

    def sections(self) -> list[Section]:
        """Return tables to display: the capsules, or else the records, and who may read what."""
        records = [(record.type, record.id, record.summary) for record in self.records]
        access = [
            (entry.actor, entry.memory, "yes" if entry.allowed else "no", entry.reason)
            for entry in self.access
        ]
        return [
            *(section for capsule in self.capsules for section in capsule.sections()),
            *table("Records", ("Type", "Id", "Content"), [] if self.capsules else records),
            *table("Who may read", ("Actor", "Memory", "May read", "Why"), access),
        ]


def parse_hmac_key(data: bytes) -> bytes:
    """Return the 32-byte master key of an `acs` store, from the bytes of a key file.

    The key may be in base64, as `acs` keeps it in unlocked.key, or in hex, or raw. Raise
    `UsageError` if the data is none of these.
    """
    text = decode_any(data).strip(" \r\n")
    if re.fullmatch("[0-9a-fA-F]{64}", text):
        return bytes.fromhex(text)
    if re.fullmatch("[A-Za-z0-9+/]{43}=", text):
        return base64.b64decode(text)
    if len(data) == 32:
        return data
    try:
        refuse_stand_in(text)
    except Refused as refusal:
        raise UsageError(f"The file is not the key of an `acs` store. {refusal}") from None
    raise UsageError(
        "The file is not the key of an `acs` store. "
        "Give the unlocked.key file from the folder of the store's database."
    )


def inspect_records(
    files: Sequence[bytes],
    context: Context,
    *,
    as_type: str | None = None,
    hmac_key: bytes | None = None,
    actor: str | None = None,
) -> list[RecordsReport]:
    """Return a report for each file, in order. Bad input gives findings, not an exception.

    `as_type` overrides the detected type of the records. `hmac_key` is the key with which to check
    an exported capsule. `actor` is whose access to report, and defaults to all who hold a grant.
    Raise `Refused` if `as_type` is not a type of record.
    """
    if as_type is not None and as_type not in TYPES:
        message = f"{as_type!r} is not a type of record. Use one of {', '.join(sorted(TYPES))}."
        raise Refused(error("request-invalid", message, "as_type"))
    parsed: list[RecordFile | Refused] = []
    all_records: list[Record] = []
    for data in files:
        try:
            record_file = read_record_file(data, context, as_type)
        except Refused as refusal:
            parsed.append(refusal)
        else:
            parsed.append(record_file)
            all_records += record_file.records
    altered = [record for record in all_records if not passes(hash_findings(record))]
    return [
        _report_on_file(file, all_records, altered, context, hmac_key, actor)
        if isinstance(file, RecordFile)
        else RecordsReport(ok=False, findings=file.findings)
        for file in parsed
    ]


def _report_on_file(
    file: RecordFile,
    all_records: list[Record],
    altered: list[Record],
    context: Context,
    hmac_key: bytes | None,
    actor: str | None,
) -> RecordsReport:
    # A bundle's references are looked up only in the bundle, so that an unsigned record from another
    # file can't pass for a signed one.
    available = file.records if file.bundle else all_records
    available_ids: _IdsByType = {}
    for record in available:
        available_ids.setdefault(record.type, set()).add(record.id)

    findings = list(
        file.bundle.report.findings if file.bundle else _audit_chain_findings(file.records)
    )
    for record in file.records:
        findings += check_record(record)
        findings += expiry_findings(record, context.now)
        findings += _required_link_findings(record, available_ids)
        findings += _hmac_findings(record, hmac_key)

    capsules_without_secrets = (
        record
        for record in file.records
        if record.type == CAPSULE and not any(leak_findings(record))
    )
    altered_ids = set() if file.bundle else {(record.type, record.id) for record in altered}
    capsules = [
        explain(capsule, available, altered_ids)
        for capsule in valid_records(capsules_without_secrets, models.ContextCapsule)
    ]
    if not file.bundle:  # Verifying a bundle has already reported its missing records.
        for capsule in capsules:
            findings += _missing_record_findings(capsule, available_ids)
            findings += _altered_record_findings(capsule, altered_ids)

    return RecordsReport(
        ok=passes(findings),
        type=file.records[0].type if file.records else None,
        records=[
            RecordSummary(record.type, record.id, summarise(record)) for record in file.records
        ],
        capsules=capsules,
        access=list(_memory_access(file.records, all_records, altered, actor, context.now)),
        bundle=file.bundle.report if file.bundle else None,
        findings=tuple(dict.fromkeys(findings)),
    )


def _memory_access(
    records: list[Record],
    all_records: list[Record],
    altered: list[Record],
    actor: str | None,
    now: datetime,
) -> Iterator[MemoryAccess]:
    """Yield whether `actor`, or else each holder of a grant, may read each memory in `records`."""
    grants = valid_records(all_records, models.CapabilityGrant)
    memories = valid_records(records, models.MemoryRecord)
    readers = [actor] if actor else sorted({grant.subject_actor_id for grant in grants})
    with_altered_grant = {
        grant.subject_actor_id for grant in valid_records(altered, models.CapabilityGrant)
    }
    for reader in readers:
        for memory in memories:
            if reader in with_altered_grant:
                reason = "One of this actor's grants failed its hash check."
                yield MemoryAccess(reader, memory.id, False, reason)
                continue
            decision = may_read(reader, memory, grants, now)
            yield MemoryAccess(reader, memory.id, decision.ok, decision.reason)


def _audit_chain_findings(records: list[Record]) -> Iterator[Finding]:
    """Yield an error for the first audit event that doesn't name the hash of the one before it.

    Several events must be a whole log from its start, while a single event may come from anywhere
    in one. `check_record` checks each event's own hash.
    """
    events = [record for record in records if record.type == AUDIT]
    if len(events) < 2:
        return
    previous_hash = None
    for number, event in enumerate(events, 1):
        if event.data.get("previous_hash") != previous_hash:
            expected = "the event before it" if previous_hash else "the start of the log"
            message = (
                f"The audit log breaks at event {number} of {len(events)}, "
                f"which doesn't directly follow {expected}."
            )
            yield error("audit-chain-broken", message, event.where)
            return
        previous_hash = event.data.get("content_hash")


def _required_link_findings(record: Record, available_ids: _IdsByType) -> Iterator[Finding]:
    """Check the two links that OACS requires to resolve: a result's evidence, and a skill's tools.

    A link can be checked only if some record of the target's type was given.
    """
    result = record.as_model(models.ToolCallResult)
    skill = record.as_model(models.SkillManifest)
    if result and result.evidence_ref:
        target_type, target_ids = EVIDENCE, [result.evidence_ref]
    elif skill:
        target_type, target_ids = TOOL, skill.required_tools
    else:
        return
    for target_id in target_ids:
        if target_type not in available_ids:
            message = f"Give the {target_type} {target_id} too, to check the link."
            yield info("reference-unchecked", message, record.where)
        elif target_id not in available_ids[target_type]:
            message = f"The record needs the {target_type} {target_id}, but no file holds it."
            yield error("reference-unknown", message, record.where)


def _missing_record_findings(
    capsule: CapsuleContents, available_ids: _IdsByType
) -> Iterator[Finding]:
    """Yield a finding for each type of record that the capsule names and no file holds.

    It is a warning if other records of that type were given, and only a note if none were.
    """
    missing: dict[str, list[str]] = {}
    for reference in capsule.references:
        if not reference.resolved:
            missing.setdefault(reference.type, []).append(reference.id)
    for record_type, ids in missing.items():
        message = (
            f"The capsule names {count(len(ids), record_type)} that no file holds: "
            f"{listing(ids, 3)}."
        )
        yield (warning if record_type in available_ids else info)(
            "record-missing", message, capsule.capsule_id
        )


def _altered_record_findings(
    capsule: CapsuleContents, altered_ids: set[tuple[str, str | None]]
) -> Iterator[Finding]:
    """Yield an error if the capsule names records that failed their hash, in whichever file."""
    ids = [named.id for named in capsule.references if (named.type, named.id) in altered_ids]
    if ids:
        message = f"The capsule names records that changed after hashing: {listing(ids, 3)}."
        yield error("record-altered", message, capsule.capsule_id)


def _hmac_findings(record: Record, key: bytes | None) -> Iterator[Finding]:
    """If the record is an exported capsule, say whether its HMAC is valid, invalid or unchecked."""
    export = record.as_model(models.ContextCapsuleExport)
    if export is None:
        return
    if key is None:
        message = "The HMAC is not checkable without the exporting store's key (--hmac-key)."
        yield info("hmac-unchecked", message, "integrity")
        return
    # The HMAC may be stored under either name. If both are present, both must be right.
    stored_macs = {export.integrity.mac, export.integrity.signature} - {None}
    expected_mac = hmac.new(key, jsontext.compact(export.capsule), hashlib.sha256).hexdigest()
    if stored_macs == {expected_mac}:
        message = "The HMAC is valid for this key. It covers the capsule, not signed_at or key_ref."
        yield info("hmac-valid", message, "integrity")
    else:
        message = (
            "The HMAC doesn't match. Either this is another store's key, or the capsule changed."
        )
        yield error("hmac-invalid", message, "integrity")
