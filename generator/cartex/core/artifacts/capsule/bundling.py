"""Choose, from all the records at hand, exactly those that a capsule names."""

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
    EVIDENCE,
    EXPORT,
    MEMORY,
    NAMED_BY_CAPSULE,
    RULE,
    SKILL,
    STORE_ONLY,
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
    """(type, id) of each record that the capsule names, once."""
    for field, kind in NAMED_BY_CAPSULE.items():
        yield from ((kind, name) for name in dict.fromkeys(getattr(capsule, field)))


def choose_capsule(records: Iterable[Record], wanted: str | None = None) -> Record:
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
    """The capsule, if it is sound and has not expired."""
    refuse_errors(check_record(record))
    capsule = record.view(ContextCapsule)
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
    """A bundle's content, less its discovery fields, and what to tell the sender."""
    chosen = choose_capsule(records, capsule_id)
    envelopes = [r for r in records if r.type == EXPORT and r.data.get("capsule") == chosen.data]
    capsule = require_current(chosen, now)
    refuse_errors(finding for envelope in envelopes for finding in check_record(envelope))

    at_hand: dict[tuple[str, str | None], dict[str, Record]] = {}
    for record in records:
        data = {key: value for key, value in record.data.items() if key != "policy_warnings"}
        at_hand.setdefault((record.type, record.id), {})[oacs_hash(data)] = Record(
            record.type, data
        )
    included: list[Record] = []
    missing: dict[str, list[str]] = {}
    findings = []
    for kind, name in named_ids(capsule):
        copies = list(at_hand.get((kind, name), {}).values())
        if len(copies) > 1:
            findings.append(
                error("id-duplicate", "The files hold different copies of it. Give one.", name)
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
            record.data.update(dict.fromkeys(STORE_ONLY))
            message = "Its encrypted part stays behind: only your store's key opens it."
            findings.append(info("ciphertext-dropped", message, record.where))
    content = {
        "schemaVersion": CAPSULE_KIND.schema_version,
        "capsule": _text(chosen),
        "records": [{"type": record.type, "text": _text(record)} for record in included],
    }
    return content, findings


def _text(record: Record) -> str:
    return json.dumps(record.data, ensure_ascii=False, separators=(",", ":"))
