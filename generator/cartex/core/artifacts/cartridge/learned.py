"""Merge the memories that an agent recorded while it worked (section 7 of the ACX specification).

These are a cartridge's SAVE records. They are unsigned, and each belongs to one codebase. This
module only computes the merged records, and its caller stores them.

Records that share an id or an artifact fingerprint (a hash of their content), directly or through
other records, become one. The result keeps all their ids and fingerprints, and takes the greatest
value of each field under a total order. So a merge is commutative, associative and idempotent.
Records of different codebases are never merged, and a record that is flagged as foreign is never
merged with one that is not.
"""

import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from cartex.core.artifacts.cartridge.records import Memory, artifact_fingerprint
from cartex.core.base.digests import sha256_hex
from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import parse_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

KEYS_FILE, KEYS_VERSION = "save/cartex/memory-keys.json", "cartex.memory-keys/1"
"""The file in which a cartridge keeps the ids and fingerprints of the records that were merged."""
_IMPACTS = ("positive", "neutral", "negative")
_ID_PREFIX = "id:"
_GIT_REMOTE = re.compile(
    r"(?:([a-z][\w+]*)://)?(?:[^/]*@)?([^/:]+)(?(1)(?::(\d+))?/|[:/])/*(.+?)(?:\.git)?/*"
)
_DEFAULT_PORTS = {"ssh": "22", "git+ssh": "22", "http": "80", "https": "443", "git": "9418"}


def repository_identity(origin: str) -> str:
    """Return one standard spelling of a git remote's URL, without credentials (ACX 7.2)."""
    match = _GIT_REMOTE.fullmatch(origin := origin.strip().lower())
    if match is None:
        return origin
    scheme, host, port, path = match.groups()
    if port in (None, _DEFAULT_PORTS.get(scheme)):
        return f"{host}/{path}"
    return f"{host}:{port}/{path}"


def codebase_fingerprint(salt: bytes, identity: str) -> str:
    """Return a salted hash that identifies a repository without revealing its name."""
    return "cbf1_" + hmac.digest(salt, identity.encode(), "sha256").hex()[:40]


@dataclass(frozen=True, slots=True)
class Learned:
    """One SAVE memory record, which may be the result of merging several."""

    fields: JsonObject
    """The record without its id and its artifact fingerprint."""
    keys: frozenset[str]
    """The ids and fingerprints of all the records that went into it."""

    @classmethod
    def of(cls, record: JsonObject, keys: Iterable[str] = (), where: str = "") -> "Learned":
        """Validate and wrap a SAVE record. `keys` are those that an earlier merge stored for it."""
        memory = Memory.read(record, where)
        if memory.portable or parse_time(memory.timestamp) is None:
            raise Refused(
                error(
                    "schema-invalid",
                    "A SAVE record must not be portable, and must have a valid timestamp.",
                    where,
                )
            )
        fields = {k: v for k, v in record.items() if k not in ("id", "artifactFingerprint")}
        own_keys = {_ID_PREFIX + memory.id, artifact_fingerprint(record)}
        stored_keys = frozenset(keys)
        has_id = any(key.startswith(_ID_PREFIX) for key in stored_keys)
        return cls(
            fields | {"tags": sorted(set(memory.tags))},
            stored_keys if has_id else frozenset(own_keys),
        )

    @property
    def ids(self) -> set[str]:
        """The ids of all the records that went into this one."""
        return {key.removeprefix(_ID_PREFIX) for key in self.keys if key.startswith(_ID_PREFIX)}

    @property
    def partition(self) -> tuple[str, bool]:
        """The record's codebase, and whether it is flagged as foreign.

        Records merge only if both are equal. This stays a plain tuple, because `as_rows` hashes its
        `repr` into stored ids.
        """
        return self.fields["codebaseFingerprint"], bool(self.fields.get("foreign"))


def _rank(name: str, value: Any) -> tuple[object, bytes]:
    """Return the sort key by which a field's value wins a merge. Ties go by JSON text."""
    priority: object = 0
    if name == "impact":
        priority = _IMPACTS.index(value)
    elif name == "timestamp":
        priority = datetime.fromisoformat(value)
    elif name == "xpAwarded":
        priority = value
    elif isinstance(value, str):
        priority = len(value)
    return priority, jsontext.compact(value)


def _combine(records: list[Learned]) -> Learned:
    """Return one record with the highest ranking value of each field, and all tags and keys."""
    values = adjacency(item for record in records for item in record.fields.items())
    fields = {
        name: max(candidates, key=lambda v: _rank(name, v)) for name, candidates in values.items()
    }
    fields["tags"] = sorted({tag for tags in values["tags"] for tag in tags})
    return Learned(fields, frozenset().union(*(record.keys for record in records)))


def merge(*copies: Iterable[Learned]) -> list[Learned]:
    """Return the records of all `copies` in a fixed order, with those that share a key combined."""
    records = [record for copy in copies for record in copy]
    records_by_key = adjacency(
        ((r.partition, key), n) for n, r in enumerate(records) for key in r.keys
    )
    pairs = [(group[0], other) for group in records_by_key.values() for other in group]
    links = adjacency([*pairs, *((b, a) for a, b in pairs)])
    merged, seen = [], set[int]()
    for number in range(len(records)):
        if number not in seen:
            seen |= (group := reachable([number], links))
            merged.append(_combine([records[n] for n in group]))
    return sorted(merged, key=lambda record: (record.partition, sorted(record.keys)))


class MemoryRow(NamedTuple):
    """A merged record as it is stored: its canonical JSON, and its entry in `KEYS_FILE`."""

    payload: str
    keys: list[str]


def as_rows(records: Iterable[Learned], taken: Iterable[str]) -> dict[str, MemoryRow]:
    """Return the rows to store for `records`, by id.

    Each record gets the smallest of its ids, with a suffix if that id is in `taken` or already
    used.
    """
    rows, used = {}, set(taken)
    for record in records:
        name = min(record.ids)
        while name in used:
            name += "-" + sha256_hex(repr(record.partition).encode())[:8]
        used.add(name)
        payload = record.fields | {
            "id": name,
            "artifactFingerprint": artifact_fingerprint(record.fields),
        }
        rows[name] = MemoryRow(jsontext.canonical(payload).decode(), sorted(record.keys))
    return rows
