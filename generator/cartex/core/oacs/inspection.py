"""Check and explain OACS records. Files given together resolve each other's references."""

import base64
import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cartex.core.artifacts.description import Section, table
from cartex.core.base.findings import Finding, Refused, UsageError, error, info, passes, warning
from cartex.core.base.messages import count, listing
from cartex.core.oacs import models
from cartex.core.oacs.checks import check_record, expiry_findings
from cartex.core.oacs.explain import CapsuleContents, explain, summarise
from cartex.core.oacs.grants import may_read
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.reading import RecordFile, read_record_file, views
from cartex.core.oacs.records import AUDIT, CAPSULE, EVIDENCE, TOOL, Record
from cartex.core.parsing import jsontext
from cartex.core.parsing.text import decode_any, refuse_stand_in
from cartex.core.reports import Report, Reportable
from cartex.core.trust.context import Context


@dataclass(frozen=True, slots=True)
class RecordSummary:
    type: str
    id: str | None
    summary: str


@dataclass(frozen=True, slots=True)
class MemoryAccess:
    actor: str
    memory: str
    allowed: bool
    reason: str


@dataclass(frozen=True, kw_only=True)
class RecordsReport(Reportable):
    """What `capsule inspect` found in one file."""

    ok: bool
    type: str | None = None
    """Of its first record, by the name of OACS's schema."""
    records: list[RecordSummary] = field(default_factory=list)
    capsules: list[CapsuleContents] = field(default_factory=list)
    access: list[MemoryAccess] = field(default_factory=list)
    """Who may read each of its memories, under the grants given."""
    bundle: Report | None = None
    findings: tuple[Finding, ...] = ()

    def sections(self) -> list[Section]:
        listed = [] if self.capsules else [(r.type, r.id, r.summary) for r in self.records]
        access = [(a.actor, a.memory, "yes" if a.allowed else "no", a.reason) for a in self.access]
        return [
            *(section for capsule in self.capsules for section in capsule.sections()),
            *table("Records", ("Type", "Id", "Content"), listed),
            *table("Who may read", ("Actor", "Memory", "May read", "Why"), access),
        ]


def parse_hmac_key(data: bytes) -> bytes:
    """A store's 32-byte master key: in base64, as `acs` keeps it in unlocked.key, in hex, or raw."""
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
        raise UsageError(f"That is no store key. {refusal}") from None
    raise UsageError(
        "That is no store key. Give the unlocked.key file that lies beside the store's database."
    )


def inspect_records(
    files: Sequence[bytes],
    context: Context,
    *,
    as_type: str | None = None,
    hmac_key: bytes | None = None,
    actor: str | None = None,
) -> list[RecordsReport]:
    """One report for each file."""
    read: list[RecordFile | Refused] = []
    for data in files:
        try:
            read.append(read_record_file(data, context, as_type))
        except Refused as refusal:
            read.append(refusal)
    everything = [
        record for file in read if isinstance(file, RecordFile) for record in file.records
    ]
    return [
        _report(file, everything, context, hmac_key, actor)
        if isinstance(file, RecordFile)
        else RecordsReport(ok=False, findings=file.findings)
        for file in read
    ]


def _report(
    file: RecordFile,
    everything: list[Record],
    context: Context,
    hmac_key: bytes | None,
    actor: str | None,
) -> RecordsReport:
    # Nothing from outside may stand in for a record of a signed bundle.
    at_hand = file.records if file.bundle else everything
    ids: dict[str, set[str | None]] = {}
    for record in at_hand:
        ids.setdefault(record.type, set()).add(record.id)
    findings = list(file.bundle.report.findings if file.bundle else _audit_chain(file.records))
    for record in file.records:
        findings += [*check_record(record), *expiry_findings(record, context.now)]
        findings += [*_links(record, ids), *_hmac(record, hmac_key)]
    showable = (
        record
        for record in file.records
        if record.type == CAPSULE and not any(leak_findings(record))
    )
    capsules = [explain(capsule, at_hand) for capsule in views(showable, models.ContextCapsule)]
    findings += [
        finding for capsule in capsules if not file.bundle for finding in _dangling(capsule, ids)
    ]

    grants = views(everything, models.CapabilityGrant)
    actors = [actor] if actor else sorted({grant.subject_actor_id for grant in grants})
    access = [
        MemoryAccess(name, memory.id, decision.ok, decision.reason)
        for name in actors
        for memory in views(file.records, models.MemoryRecord)
        if (decision := may_read(name, memory, grants, context.now))
    ]
    return RecordsReport(
        ok=passes(findings),
        type=file.records[0].type if file.records else None,
        records=[RecordSummary(r.type, r.id, summarise(r)) for r in file.records],
        capsules=capsules,
        access=access,
        bundle=file.bundle.report if file.bundle else None,
        findings=tuple(dict.fromkeys(findings)),
    )


def _audit_chain(records: list[Record]) -> Iterator[Finding]:
    """A list of events is a chain from its start. Each event's own hash is checked elsewhere."""
    events = [record for record in records if record.type == AUDIT]
    previous = None
    for number, event in enumerate(events if len(events) > 1 else (), 1):
        if event.data.get("previous_hash") != previous:
            fault = (
                "doesn't follow the one before it" if previous else "follows one that isn't here"
            )
            message = f"The chain breaks at event {number} of {len(events)}, which {fault}."
            yield error("audit-chain-broken", message, event.where)
            return
        previous = event.data.get("content_hash")


def _links(record: Record, ids: dict[str, set[str | None]]) -> Iterator[Finding]:
    """The two links that OACS demands resolve. They can be judged only beside their targets."""
    needed = []
    if (result := record.view(models.ToolCallResult)) and result.evidence_ref:
        needed = [(EVIDENCE, result.evidence_ref)]
    elif skill := record.view(models.SkillManifest):
        needed = [(TOOL, name) for name in skill.required_tools]
    for kind, name in needed:
        if kind not in ids:
            yield info(
                "reference-unchecked",
                f"Give the {kind} {name} too, to check the link.",
                record.where,
            )
        elif name not in ids[kind]:
            yield error(
                "reference-unknown", f"It needs {name}, which is no {kind} given.", record.where
            )


def _dangling(capsule: CapsuleContents, ids: dict[str, set[str | None]]) -> Iterator[Finding]:
    missing: dict[str, list[str]] = {}
    for reference in capsule.references:
        if not reference.resolved:
            missing.setdefault(reference.type, []).append(reference.id)
    for kind, names in missing.items():
        message = (
            f"It names {count(len(names), kind)} that no file given holds: {listing(names, 3)}."
        )
        yield (warning if kind in ids else info)("record-missing", message, capsule.capsule_id)


def _hmac(record: Record, key: bytes | None) -> Iterator[Finding]:
    export = record.view(models.ContextCapsuleExport)
    if export is None:
        return
    recorded = {
        mac for mac in (export.integrity.mac, export.integrity.signature) if mac is not None
    }
    if key is None:
        message = "The HMAC is not checkable without the exporting store's key (--hmac-key)."
        yield info("hmac-unchecked", message, "integrity")
    elif recorded == {hmac.new(key, jsontext.compact(export.capsule), hashlib.sha256).hexdigest()}:
        message = "The HMAC holds under this key. It covers the capsule, not signed_at or key_ref."
        yield info("hmac-valid", message, "integrity")
    else:
        message = "The HMAC doesn't hold: this is another store's key, or the capsule changed."
        yield error("hmac-invalid", message, "integrity")
