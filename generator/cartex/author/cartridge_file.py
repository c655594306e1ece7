"""Lay out a cartridge as a SQLite database in the ACX format, and add its signature.

The ROM is the signed part of a cartridge. The database is built in memory and returned as bytes, so
this module reads and writes no file.

Files are stored uncompressed. ACX's reference implementation reads only raw deflate and `sqlite3
-Ax` reads only zlib, but both read uncompressed rows. The key of the `objects` table, which lists
what is signed, is (oid, source_ref). ACX uses the digest `oid` alone, which would leave one of two
identical files unsigned.
"""

import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from cartex.core.artifacts.cartridge import manifest, package
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.database import APPLICATION_ID, USER_VERSION, without_wal
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, SKILLS
from cartex.core.base.digests import bare, digest_of, sha256_hex
from cartex.core.base.timestamps import format_time, parse_time
from cartex.core.base.tokens import estimate_tokens
from cartex.core.parsing import jsontext
from cartex.core.signing import dsse
from cartex.core.signing.keys import Signer

# The SQL definition of each table. `sqlar` holds the files, in SQLite's archive format.
TABLES = {
    "cartridge": "(key TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL) WITHOUT ROWID",
    "sqlar": "(name TEXT PRIMARY KEY, mode INT, mtime INT, sz INT, data BLOB)",
    "memory": """(id TEXT PRIMARY KEY NOT NULL, zone TEXT NOT NULL CHECK (zone IN ('rom','save')),
        artifact_fingerprint TEXT NOT NULL, codebase_fingerprint TEXT, payload TEXT NOT NULL,
        oid TEXT NOT NULL, created_at TEXT NOT NULL) WITHOUT ROWID""",
    "vectors": """(memory_id TEXT PRIMARY KEY, zone TEXT NOT NULL, embedding BLOB NOT NULL,
        artifact_fingerprint TEXT)""",
    "objects": """(kind TEXT NOT NULL, source_ref TEXT NOT NULL, oid TEXT NOT NULL,
        canon TEXT NOT NULL, sz INTEGER NOT NULL, zone TEXT NOT NULL CHECK (zone IN ('rom','save')),
        PRIMARY KEY (oid, source_ref)) WITHOUT ROWID""",
    "signatures": """(sig_id TEXT PRIMARY KEY NOT NULL, target TEXT NOT NULL DEFAULT 'rom-manifest',
        manifest_hash TEXT NOT NULL, envelope TEXT NOT NULL, keyid TEXT NOT NULL,
        public_key_pem TEXT, alg TEXT NOT NULL DEFAULT 'ed25519', created_at TEXT NOT NULL)
        WITHOUT ROWID""",
    "attestations": """(att_id TEXT PRIMARY KEY NOT NULL, type TEXT NOT NULL, subject_oid TEXT,
        media_type TEXT NOT NULL, document TEXT NOT NULL, status_url TEXT,
        created_at TEXT NOT NULL) WITHOUT ROWID""",
    "acx_skill": """(sqlar_path TEXT PRIMARY KEY, name TEXT NOT NULL, description TEXT NOT NULL,
        license TEXT, compatibility TEXT, skill_version TEXT, body_tokens INTEGER,
        content_sha256 TEXT NOT NULL, resources TEXT NOT NULL, ext TEXT,
        schema_version TEXT NOT NULL)""",
    "capabilities": "(id TEXT PRIMARY KEY NOT NULL, json TEXT NOT NULL, content_hash TEXT NOT NULL)",
}
ATTESTATION_COLUMNS = "att_id, type, subject_oid, media_type, document, status_url, created_at"
# ACX tools expect these keys in the `cartridge` table. Adding them there doesn't sign them.
_DEFAULT_META = {
    "acx.vec0_format": "1",
    "acx.package_spec": package.PACKAGE_SPEC,
    "acx.lance_schema": package.LANCE_SCHEMA,
}
_SKILLSET = "rom/cal/skillset.json"
_SMALL_PAGE_BYTES, _SMALL_CARTRIDGE_BYTES = 1024, 4 << 20
"""Each table and index takes at least a page, so SQLite's usual 4,096 bytes waste about 45 kB.

A large cartridge keeps the usual size, because it is read faster.
"""

Row = tuple[object, ...]


@dataclass
class Draft:
    """The content of a cartridge that is not signed yet, in a form that can be changed."""

    meta: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    memories: dict[str, str] = field(default_factory=dict)
    """The JSON text of each memory record, by id. `capabilities` has the same form."""
    capabilities: dict[str, str] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)
    """The names in `files` that get the executable bit."""
    attestations: list[Row] = field(default_factory=list)
    """Rows of credentials that others issued. They are stored, but are not part of the ROM."""

    @classmethod
    def of(cls, cartridge: Cartridge) -> "Draft":
        """Return a draft with the cartridge's ROM and attestations, and none of its other rows."""
        rom = cartridge.rom
        return cls(
            dict(rom.meta),
            {name: file.read() for name, file in rom.files.items()},
            dict(rom.memories),
            dict(rom.capabilities),
            {file.stored.name for file in cartridge.authored_files.values() if file.executable},
            cartridge.database.rows("attestations", ATTESTATION_COLUMNS),
        )

    def to_bytes(self) -> bytes:
        """Return the unsigned SQLite file. Equal drafts give equal bytes."""
        with closing(sqlite3.connect(":memory:")) as database:
            if sum(map(len, self.files.values())) <= _SMALL_CARTRIDGE_BYTES:
                database.execute(f"PRAGMA page_size = {_SMALL_PAGE_BYTES}")
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {USER_VERSION}")
            rows = self._rows()
            for table, definition in TABLES.items():
                database.execute(f"CREATE TABLE {table} {' '.join(definition.split())}")
                for row in rows.get(table, ()):
                    database.execute(
                        f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row
                    )
            database.execute("CREATE INDEX memory_zone_fp ON memory(zone, artifact_fingerprint)")
            database.commit()
            return database.serialize()

    def _rows(self) -> dict[str, list[Row]]:
        """Return the rows of each table, with their values in the order that `TABLES` defines."""
        files = dict(sorted(self.files.items()))
        objects = [
            *(manifest.meta_object(*item) for item in sorted(self.meta.items())),
            *(
                manifest.file_object(name, digest_of(data), len(data))
                for name, data in files.items()
            ),
            *(manifest.memory_object(*item) for item in sorted(self.memories.items())),
            *(manifest.capability_object(*item) for item in sorted(self.capabilities.items())),
        ]
        meta = _DEFAULT_META | self.meta | {"acx.rom_manifest_hash": manifest.rom_digest(objects)}
        if _SKILLSET in files:
            meta.setdefault("acx.cal_skillset", _SKILLSET)
        created = parse_time(self.meta.get("acx.created_at"))
        mtime = int(created.timestamp()) if created else 0
        return {
            "cartridge": sorted(meta.items()),
            "sqlar": [
                (
                    name,
                    stat.S_IFREG | (0o755 if name in self.executable else 0o644),
                    mtime,
                    len(data),
                    data,
                )
                for name, data in files.items()
            ],
            "memory": [memory_row(*item) for item in sorted(self.memories.items())],
            "objects": [(*item, "rom") for item in objects],
            "attestations": self.attestations,
            "acx_skill": list(_skill_rows(files)),
            "capabilities": [
                (name, text, digest_of(text.encode()))
                for name, text in sorted(self.capabilities.items())
            ],
        }


def memory_row(name: str, payload: str) -> Row:
    """Return the row of the `memory` table for a record with this id and JSON text."""
    record = jsontext.parse_object(payload)
    fingerprints = record["artifactFingerprint"], record["codebaseFingerprint"]
    return (
        name,
        record["zone"],
        *fingerprints,
        payload,
        digest_of(payload.encode()),
        record["timestamp"],
    )


def _skill_rows(files: dict[str, bytes]) -> Iterator[Row]:
    """Yield the rows of `acx_skill`, which lets a host list skills without reading them (ACX 5.3)."""
    by_skill: dict[str, dict[str, bytes]] = {}
    for name, data in files.items():
        if name.startswith(SKILLS):
            skill, _, path = name.removeprefix(SKILLS).partition("/")
            by_skill.setdefault(skill, {})[path] = data
    for skill, members in by_skill.items():
        if (instructions := members.pop(SKILL_FILE, None)) is None:
            continue
        text = read_skill_text(instructions)
        metadata = text.fields.get("metadata")
        version = None
        if isinstance(metadata, dict) and "version" in metadata:
            version = str(metadata["version"])
        resources = [
            {"path": p, "bytes": len(d), "sha256": sha256_hex(d)} for p, d in members.items()
        ]
        yield (
            f"{SKILLS}{skill}/{SKILL_FILE}",
            skill,
            text.text("description"),
            text.text("license") or None,
            text.text("compatibility") or None,
            version,
            estimate_tokens(text.body),
            sha256_hex(instructions),
            jsontext.compact(resources).decode(),
            None,
            "acx.skill/1",
        )


@contextmanager
def editable_copy(data: bytes) -> Iterator[sqlite3.Connection]:
    """Open a writable copy of a cartridge in memory, with its CHECK constraints turned off.

    Pass only a cartridge that Cartex has built or checked, so that its schema holds no code to run.
    """
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.deserialize(without_wal(data))
        database.execute("PRAGMA ignore_check_constraints = 1")
        yield database


def with_signature(data: bytes, cartridge: Cartridge, signer: Signer, when: datetime) -> bytes:
    """Return the unsigned cartridge `data` with a signature over its ROM added.

    `data` must come from `Draft.to_bytes`, and `cartridge` must be `Cartridge(data)`.
    """
    rom, signed_at = cartridge.rom, format_time(when)
    publisher = cartridge.identity.publisher
    statement = manifest.statement(rom.objects, rom.digest, rom.meta, publisher, signed_at)
    statement["predicate"]["provenanceInstanceId"] = None
    envelope = jsontext.compact(dsse.seal(statement, signer)).decode()
    name, key = f"sig-rom-{bare(rom.digest)[:12]}", signer.public
    row = (name, "rom-manifest", rom.digest, envelope, key.keyid, key.pem, "ed25519", signed_at)
    with editable_copy(data) as database:
        database.execute("INSERT INTO signatures VALUES (?,?,?,?,?,?,?,?)", row)
        return database.serialize()
