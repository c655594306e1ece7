"""Collect the content of a bundle: a capsule, and exactly the records that it names.

A capsule is context for an agent in the OACS format, and `acs` is the OACS tool that exports
capsules and records. This module works on records in memory. It signs nothing and touches no file.
"""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from cartex.core.base.findings import Finding, Refused, error, info, refuse_errors, warning
from cartex.core.base.kinds import CAPSULE as CAPSULE_KIND
from cartex.core.base.messages import count, listing
from cartex.core.oacs.checks import check_record, has_expired
from cartex.core.oacs.hashes import oacs_hash
from cartex.core.oacs.models import ContextCapsule
from cartex.core.oacs.records import (
    AUDIT,
    CAPSULE,
    CAPSULE_REFERENCE_FIELDS,
    ENCRYPTED_FIELDS,
    EVIDENCE,
    EXPORT,
    MEMORY,
    RULE,
    SKILL,
    TOOL,
    Record,
)
from cartex.core.parsing.jsontext import JsonObject

_HOW_TO_EXPORT = {
    MEMORY: (
        "`acs memory export` stops at ten records, without a warning. Get each of the rest with "
        "`acs memory read ID --json`"
    ),
    EVIDENCE: "Export them with `acs evidence list --limit 1000 --json`",
    RULE: "Export them with `acs rule list --json`",
    SKILL: "Export them with `acs skill list --json`",
    TOOL: "Export them with `acs tool list --json`",
    AUDIT: "Export them with `acs audit export --json`",
}


def named_ids(capsule: ContextCapsule) -> Iterator[tuple[str, str]]:
    """Yield the type and id of each record that the capsule names, without repeats."""
    for field, kind in CAPSULE_REFERENCE_FIELDS.items():
        yield from ((kind, name) for name in dict.fromkeys(getattr(capsule, field)))


def choose_capsule(records: Iterable[Record], wanted: str | None = None) -> Record:
    """Return the only capsule among `records`, or the one whose id is `wanted`.

    Identical copies count as one. Raise `Refused` if there is none, or more than one.
    """
    capsules = {
        oacs_hash(r.data): r for r in records if r.type == CAPSULE and wanted in (None, r.id)
    }
    if len(capsules) == 1:
        return next(iter(capsules.values()))
    if not capsules:
        what = f"the capsule {wanted}" if wanted else "a capsule"
        message = f"No file holds {what}. Add the output of `acs context build --json`."
    else:
        ids = listing(str(record.id) for record in capsules.values())
        message = f"The files hold {len(capsules)} capsules ({ids}). Pick one with --capsule ID."
    raise Refused(error("capsule-ambiguous", message))


def require_current(record: Record, now: datetime) -> ContextCapsule:
    """Return the record as a capsule. Raise `Refused` if it fails a check or has expired."""
    refuse_errors(check_record(record))
    capsule = record.as_model(ContextCapsule)
    assert capsule
    if has_expired(capsule.expires_at, now):
        message = f"The capsule expired at {capsule.expires_at}. Build a new one."
        raise Refused(error("capsule-expired", message, capsule.id))
    return capsule


def bundle_content(
    records: list[Record],
    now: datetime,
    *,
    capsule_id: str | None = None,
    allow_missing: bool = False,
) -> tuple[JsonObject, list[Finding]]:
    """Return a bundle's JSON without its name and description, and the warnings and notes.

    Raise `Refused` if the capsule has expired, or if it or a record that it names is invalid or
    given in differing copies. A missing record is refused too, unless `allow_missing` is set. The
    encrypted part of a record is left out.
    """
    chosen = choose_capsule(records, capsule_id)
    exports = [r for r in records if r.type == EXPORT and r.data.get("capsule") == chosen.data]
    capsule = require_current(chosen, now)
    refuse_errors(finding for export in exports for finding in check_record(export))

    # Group the records by type and id. Copies with equal content have one hash, and count as one.
    available: dict[tuple[str, str | None], dict[str, Record]] = {}
    for record in records:
        data = {key: value for key, value in record.data.items() if key != "policy_warnings"}
        available.setdefault((record.type, record.id), {})[oacs_hash(data)] = Record(
            record.type, data
        )
    included: list[Record] = []
    missing: dict[str, list[str]] = {}
    findings = []
    for kind, name in named_ids(capsule):
        copies = list(available.get((kind, name), {}).values())
        if len(copies) > 1:
            findings.append(
                error(
                    "id-duplicate",
                    "The files hold different copies of this record. Give only one.",
                    name,
                )
            )
        elif copies:
            included.append(copies[0])
            findings += [f for f in check_record(copies[0]) if f.severity != "info"]
        else:
            missing.setdefault(kind, []).append(name)
    for kind, ids in missing.items():
        message = (
            f"The capsule names {count(len(ids), kind)} that no file holds: {', '.join(ids)}. "
            f"{_HOW_TO_EXPORT[kind]}, or leave them out: --allow-missing, "
            "or allow_missing = true in capsule.toml."
        )
        findings.append((warning if allow_missing else error)("record-missing", message))
    refuse_errors(findings)

    for record in included:
        if record.data.get("sensitive_ciphertext"):
            record.data.update(dict.fromkeys(ENCRYPTED_FIELDS))
            message = (
                "This record's encrypted part is left out, because only your store's key opens it."
            )
            findings.append(info("ciphertext-dropped", message, record.where))
    content = {
        "schemaVersion": CAPSULE_KIND.schema_version,
        "capsule": _json_text(chosen),
        "records": [{"type": record.type, "text": _json_text(record)} for record in included],
    }
    return content, findings


def _json_text(record: Record) -> str:
    return json.dumps(record.data, ensure_ascii=False, separators=(",", ":"))
