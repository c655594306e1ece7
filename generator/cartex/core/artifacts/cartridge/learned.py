"""What an agent learned in the field, and how two copies of it merge (ACX 7).

Records that share an id or an artifact fingerprint, directly or through others, become one. That
one keeps all their keys, and takes the greatest value of each field under a total order. So a merge
is commutative, associative and idempotent. Records of different codebases never become one, and nor
does a foreign record with a native one.
"""

import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from cartex.core.artifacts.cartridge.records import Memory, artifact_fingerprint
from cartex.core.base.digests import sha256_hex
from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import parse_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

KEYS_FILE, KEYS_VERSION = "save/cartex/memory-keys.json", "cartex.memory-keys/1"
_IMPACTS = ("positive", "neutral", "negative")
_ID = "id:"
_URL = re.compile(
    r"(?:([a-z][\w+]*)://)?(?:[^/]*@)?([^/:]+)(?(1)(?::(\d+))?/|[:/])/*(.+?)(?:\.git)?/*"
)
_DEFAULT_PORTS = {"ssh": "22", "git+ssh": "22", "http": "80", "https": "443", "git": "9418"}


def repository_identity(origin: str) -> str:
    """One spelling for a git remote, with no credentials (ACX 7.2)."""
    match = _URL.fullmatch(origin := origin.strip().lower())
    if match is None:
        return origin
    scheme, host, port, path = match.groups()
    return f"{host}{f':{port}' if port not in (None, _DEFAULT_PORTS.get(scheme)) else ''}/{path}"


def codebase_fingerprint(salt: bytes, identity: str) -> str:
    return "cbf1_" + hmac.digest(salt, identity.encode(), "sha256").hex()[:40]


@dataclass(frozen=True, slots=True)
class Learned:
    fields: JsonObject
    """A record, less its id and its artifact fingerprint."""
    keys: frozenset[str]
    """The ids and fingerprints of all the records that went into it."""

    @classmethod
    def of(cls, record: JsonObject, keys: Iterable[str] = (), where: str = "") -> "Learned":
        memory = Memory.read(record, where)
        if memory.portable or parse_time(memory.timestamp) is None:
            raise Refused(
                error("schema-invalid", "A SAVE record is not portable, and has a time.", where)
            )
        fields = {k: v for k, v in record.items() if k not in ("id", "artifactFingerprint")}
        own = {_ID + memory.id, artifact_fingerprint(record)}
        given = frozenset(keys)
        has_id = any(key.startswith(_ID) for key in given)
        return cls(fields | {"tags": sorted(set(memory.tags))}, given if has_id else frozenset(own))

    @property
    def place(self) -> tuple[str, bool]:
        """(its codebase, whether it is flagged as foreign)."""
        return self.fields["codebaseFingerprint"], bool(self.fields.get("foreign"))


def _rank(name: str, value: Any) -> tuple[object, bytes]:
    """Ties go to the later in the order of their JSON text."""
    first: object = 0
    if name == "impact":
        first = _IMPACTS.index(value)
    elif name == "timestamp":
        first = datetime.fromisoformat(value)
    elif name == "xpAwarded":
        first = value
    elif isinstance(value, str):
        first = len(value)
    return first, jsontext.compact(value)


def _joined(records: list[Learned]) -> Learned:
    values = adjacency(item for record in records for item in record.fields.items())
    fields = {name: max(found, key=lambda v: _rank(name, v)) for name, found in values.items()}
    fields["tags"] = sorted({tag for tags in values["tags"] for tag in tags})
    return Learned(fields, frozenset().union(*(record.keys for record in records)))


def merge(*copies: Iterable[Learned]) -> list[Learned]:
    records = [record for copy in copies for record in copy]
    sharing = adjacency(((r.place, key), n) for n, r in enumerate(records) for key in r.keys)
    pairs = [(group[0], other) for group in sharing.values() for other in group]
    links = adjacency([*pairs, *((b, a) for a, b in pairs)])
    merged, seen = [], set[int]()
    for number in range(len(records)):
        if number not in seen:
            seen |= (group := reachable([number], links))
            merged.append(_joined([records[n] for n in group]))
    return sorted(merged, key=lambda record: (record.place, sorted(record.keys)))


def as_rows(records: Iterable[Learned], taken: Iterable[str]) -> dict[str, tuple[str, list[str]]]:
    """Id -> (payload, keys). Each gets the least of its ids, with a suffix if that one is taken."""
    rows, used = {}, set(taken)
    for record in records:
        name = min(key for key in record.keys if key.startswith(_ID)).removeprefix(_ID)
        while name in used:
            name += "-" + sha256_hex(repr(record.place).encode())[:8]
        used.add(name)
        payload = record.fields | {
            "id": name,
            "artifactFingerprint": artifact_fingerprint(record.fields),
        }
        rows[name] = (jsontext.canonical(payload).decode(), sorted(record.keys))
    return rows
