"""Write the rows of a cartridge that lie outside its signature: SAVE memory, and credentials."""

import sqlite3
import stat
from collections.abc import Mapping

from cartex.author.cartridge_file import ATTESTATION_COLUMNS, TABLES, editing, memory_row
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.database import SAVE_FLAG
from cartex.core.artifacts.cartridge.manifest import MEMORY, memory_object
from cartex.core.base.digests import sha256_hex
from cartex.core.level.status import place_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

_MEMORY_COLUMNS = "id, zone, artifact_fingerprint, codebase_fingerprint, payload, oid, created_at"


def _put(database: sqlite3.Connection, table: str, columns: str, row: tuple[object, ...]) -> None:
    """OR ABORT overrides any conflict clause in a stranger's schema, which could drop a signed row."""
    database.execute(f"CREATE TABLE IF NOT EXISTS {table} {TABLES[table]}")
    database.execute(
        f"INSERT OR ABORT INTO {table} ({columns}) VALUES ({','.join('?' * len(row))})", row
    )


def with_memories(
    data: bytes, cartridge: Cartridge, rows: Mapping[str, str], files: Mapping[str, bytes]
) -> bytes:
    """`rows` become its SAVE memory, and `files` join or replace its SAVE files."""
    with editing(data) as database:
        before = cartridge.rom.save_memories
        for name in (name for name in before if before[name] != rows.get(name)):
            database.execute("DELETE FROM memory WHERE id = ?", (name,))
            database.execute("DELETE FROM objects WHERE source_ref = ?", (MEMORY + name,))
            if "memory_id" in cartridge.database.columns.get("vectors", ()):
                database.execute("DELETE FROM vectors WHERE memory_id = ?", (name,))
        for name, payload in rows.items():
            if before.get(name) != payload:
                item = memory_object(name, payload)
                _put(database, "memory", _MEMORY_COLUMNS, memory_row(name, payload))
                row = (item.kind, item.source_ref, item.oid, item.canon, item.size, "save")
                _put(database, "objects", "kind, source_ref, oid, canon, sz, zone", row)
        for name, content in files.items():
            database.execute("DELETE FROM sqlar WHERE name = ?", (name,))
            _put(
                database,
                "sqlar",
                "name, mode, mtime, sz, data",
                (name, stat.S_IFREG | 0o644, 0, len(content), content),
            )
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.execute(f"PRAGMA user_version = {version | (SAVE_FLAG if rows or files else 0)}")
        return database.serialize()


def with_credentials(data: bytes, cartridge: Cartridge, credentials: list[JsonObject]) -> bytes:
    with editing(data) as database:
        new = {jsontext.compact(c): c for c in credentials if c not in cartridge.credentials}
        for text, credential in new.items():
            url, _ = place_of(credential) or (None, 0)
            row = (f"level-{sha256_hex(text)[:16]}", "vc-2.0", cartridge.digest, "application/vc")
            rest = (text.decode(), url, str(credential.get("validFrom")))
            _put(database, "attestations", ATTESTATION_COLUMNS, (*row, *rest))
        return database.serialize()


def without_save_zone(data: bytes, cartridge: Cartridge) -> bytes:
    """ACX 3.4's strip to ROM. The vacuum leaves no trace of the rows in free pages."""
    with editing(data) as database:
        for table in {"memory", "vectors", "objects"} & cartridge.database.columns.keys():
            database.execute(f"DELETE FROM {table} WHERE zone = 'save'")
        database.execute("DELETE FROM sqlar WHERE name GLOB 'save/*'")
        if "acx.save_codebase_fingerprint" not in cartridge.rom.meta:
            database.execute("DELETE FROM cartridge WHERE key = 'acx.save_codebase_fingerprint'")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.execute(f"PRAGMA user_version = {version & ~SAVE_FLAG}")
        database.execute("VACUUM")
        return database.serialize()
