"""Change the rows of a cartridge that its signature doesn't cover.

A cartridge is a SQLite file whose signed part is the ROM. Beside it lie SAVE rows, which are the
memories and files that an agent added later, and credentials that verifiers issued.

Each function takes a verified cartridge as bytes (`data`) and already opened (`cartridge`), and
returns new bytes. This module reads and writes no file.
"""

import sqlite3
import stat
from collections.abc import Mapping

from cartex.author.cartridge_file import ATTESTATION_COLUMNS, TABLES, editable_copy, memory_row
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.database import SAVE_FLAG
from cartex.core.artifacts.cartridge.manifest import MEMORY, memory_object
from cartex.core.base.digests import sha256_hex
from cartex.core.level.status import revocation_bit_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

_MEMORY_COLUMNS = "id, zone, artifact_fingerprint, codebase_fingerprint, payload, oid, created_at"


def _insert(
    database: sqlite3.Connection, table: str, columns: str, row: tuple[object, ...]
) -> None:
    """Insert a row, and create its table first if that is missing.

    OR ABORT overrides any conflict clause in someone else's schema, which could delete a signed
    row.
    """
    database.execute(f"CREATE TABLE IF NOT EXISTS {table} {TABLES[table]}")
    database.execute(
        f"INSERT OR ABORT INTO {table} ({columns}) VALUES ({','.join('?' * len(row))})", row
    )


def with_memories(
    data: bytes, cartridge: Cartridge, rows: Mapping[str, str], files: Mapping[str, bytes]
) -> bytes:
    """Return the cartridge with `rows`, JSON text by record id, as all of its SAVE memory.

    `files` are added to its SAVE files, and replace those of the same name. The database is
    vacuumed, so that no trace of a removed memory stays in its free pages.
    """
    with editable_copy(data) as database:
        before = cartridge.rom.save_memories
        for name in (name for name in before if before[name] != rows.get(name)):
            database.execute("DELETE FROM memory WHERE id = ?", (name,))
            database.execute("DELETE FROM objects WHERE source_ref = ?", (MEMORY + name,))
            if "memory_id" in cartridge.database.columns.get("vectors", ()):
                database.execute("DELETE FROM vectors WHERE memory_id = ?", (name,))
        for name, payload in rows.items():
            if before.get(name) != payload:
                item = memory_object(name, payload)
                _insert(database, "memory", _MEMORY_COLUMNS, memory_row(name, payload))
                row = (item.kind, item.source_ref, item.oid, item.canon, item.size, "save")
                _insert(database, "objects", "kind, source_ref, oid, canon, sz, zone", row)
        for name, content in files.items():
            database.execute("DELETE FROM sqlar WHERE name = ?", (name,))
            _insert(
                database,
                "sqlar",
                "name, mode, mtime, sz, data",
                (name, stat.S_IFREG | 0o644, 0, len(content), content),
            )
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.execute(f"PRAGMA user_version = {version | (SAVE_FLAG if rows or files else 0)}")
        database.execute("VACUUM")
        return database.serialize()


def with_credentials(data: bytes, cartridge: Cartridge, credentials: list[JsonObject]) -> bytes:
    """Return the cartridge with those of the `credentials` added that it doesn't hold yet."""
    with editable_copy(data) as database:
        new = {jsontext.compact(c): c for c in credentials if c not in cartridge.credentials}
        for text, credential in new.items():
            url, _ = revocation_bit_of(credential) or (None, 0)
            row = (
                f"level-{sha256_hex(text)[:16]}",
                "vc-2.0",
                cartridge.digest,
                "application/vc",
                text.decode(),
                url,
                str(credential.get("validFrom")),
            )
            _insert(database, "attestations", ATTESTATION_COLUMNS, row)
        return database.serialize()


def without_save_zone(data: bytes, cartridge: Cartridge) -> bytes:
    """Return the cartridge without its SAVE rows, as ACX 3.4 defines stripping.

    The database is vacuumed, so that no trace of the rows stays in its free pages.
    """
    with editable_copy(data) as database:
        for table in {"memory", "vectors", "objects"} & cartridge.database.columns.keys():
            database.execute(f"DELETE FROM {table} WHERE zone = 'save'")
        database.execute("DELETE FROM sqlar WHERE name GLOB 'save/*'")
        if "acx.save_codebase_fingerprint" not in cartridge.rom.meta:
            database.execute("DELETE FROM cartridge WHERE key = 'acx.save_codebase_fingerprint'")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.execute(f"PRAGMA user_version = {version & ~SAVE_FLAG}")
        database.execute("VACUUM")
        return database.serialize()
