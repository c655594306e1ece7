"""Open an untrusted SQLite file so that it can do nothing but return rows.

The file is copied into memory, so nothing on disk is read or written. Its schema may hold no code,
such as views or triggers, and its indexes must agree with its tables, so that every other SQLite
reader sees the same rows that Cartex checked.
"""

import re
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import Limits
from cartex.core.base.messages import quoted

APPLICATION_ID = 0x41435831
SPEC_MAJOR = 1
USER_VERSION = 0x01000100
SAVE_FLAG = 1
"""The bit of `user_version` that says that the file holds SAVE rows, which are unsigned."""

TABLES = frozenset(
    {"cartridge", "sqlar", "memory", "vectors", "objects", "signatures", "attestations"}
    | {"acx_skill", "capabilities"}
)
_REQUIRED_TABLES = ("cartridge", "sqlar", "objects")
_ALLOWED_PRAGMAS = frozenset({"integrity_check", "table_xinfo", "index_list", "index_xinfo"})
_ALLOWED_FUNCTIONS = frozenset({"typeof", "length", "count"})
_ACX_VECTOR_TABLE = re.compile(r'CREATE VIRTUAL TABLE "?vectors"? USING vec0\s*\(', re.IGNORECASE)
_MOST_SCHEMA_ENTRIES, _LONGEST_DEFAULT = 200, 100
_SMALL = 400_000
"""The size in bytes up to which a database's stored files are all read with one query."""
_CHUNK_BYTES = 1 << 20
_EXPRESSION_COLUMN_ID = -2
"""What SQLite reports as the column of an index that is on an expression."""

Row = tuple[Any, ...]


class _SchemaTables(NamedTuple):
    columns: dict[str, set[str]]
    other_tables: list[str]


_checked_schemas: dict[tuple[Row, ...], _SchemaTables] = {}
"""The last few schemas that passed the check. Files from one exporter all share one schema."""


class Database:
    """A read-only copy of a cartridge's database, held in memory."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        """Open `data`. Raise `Refused` if it is too large, damaged, unsafe or not a cartridge."""
        limits.enforce("cartridge_bytes", len(data), "The file's size")
        _check_header(data)
        self._limits = limits
        self.is_small = len(data) <= min(_SMALL, 4 * limits.cartridge_objects)
        """Whether the file is small enough to skip counting rows, and to read all files at once.

        A row takes at least four bytes, so such a file cannot exceed the limit on rows.
        """
        self.columns: dict[str, set[str]] = {}
        """The columns of each ordinary table that ACX defines."""
        self.other_tables: list[str] = []
        """The names of the tables that ACX does not define."""
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        with self._refusing_damage():
            self._open(data)
            self._check_schema()
            verdict = self._connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            _refuse_damaged(" ".join(verdict.split()))

    def __del__(self) -> None:
        if connection := getattr(self, "_connection", None):
            connection.close()

    def _open(self, data: bytes) -> None:
        """Load the bytes, with limits on what SQLite may do and on how long it may take."""
        connection = self._connection
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max(len(data), 1 << 16))
        connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, 1 << 16)
        connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 100)
        connection.deserialize(without_wal(data))
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        for pragma in ("trusted_schema=0", "query_only=1", "cell_size_check=1"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA ignore_check_constraints=1")  # A CHECK is untrusted code too.
        connection.set_authorizer(_authorize)
        # Pages that point at one another can make a small file take forever to walk.
        steps = iter(range(1000 + len(data) // 200))
        connection.set_progress_handler(lambda: next(steps, None) is None, 10_000)

    def _check_schema(self) -> None:
        """Refuse anything but plain tables and indexes, and fill `columns` and `other_tables`."""
        query = "SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master"
        entries = self._connection.execute(query).fetchmany(_MOST_SCHEMA_ENTRIES + 1)
        if len(entries) > _MOST_SCHEMA_ENTRIES:
            _refuse_unsafe_schema(
                f"more than {_MOST_SCHEMA_ENTRIES} tables and indexes", "sqlite_master"
            )
        schema = tuple((*names, bool(root_page), sql) for *names, root_page, sql in entries)
        if known := _checked_schemas.get(schema):
            self.columns, self.other_tables = known
            return
        for kind, name, _, root_page, sql in entries:
            if kind not in ("table", "index") or not isinstance(name, str):
                _refuse_unsafe_schema(f"a {kind}", f"{kind} {name}")
            if kind == "index":
                continue
            if root_page:
                self._check_table(name, str(sql))
            elif name != "vectors" or not _ACX_VECTOR_TABLE.match(str(sql)):
                # The one virtual table allowed is ACX's vector index, which Cartex never reads.
                _refuse_unsafe_schema("a virtual table", f"table {name}")
        for table in _REQUIRED_TABLES:
            if table not in self.columns:
                raise Refused(error("table-missing", "A cartridge needs this table.", table))
        if len(_checked_schemas) > 8:
            _checked_schemas.clear()
        _checked_schemas[schema] = _SchemaTables(self.columns, self.other_tables)

    def _check_table(self, name: str, sql: str) -> None:
        """Refuse a table that computes values or could mislead a reader, and record its columns."""
        columns = self._pragma("table_xinfo", name)
        if any(hidden for *_, hidden in columns):
            _refuse_unsafe_schema("a generated column", f"table {name}")
        for _, index, _, _, partial in self._pragma("index_list", name):
            column_ids = (part[1] for part in self._pragma("index_xinfo", index))
            if partial or _EXPRESSION_COLUMN_ID in column_ids:
                _refuse_unsafe_schema("an index with an expression", f"index {index}")
        if name.lower() in TABLES:
            if "collate" in sql.lower():
                _refuse_unsafe_schema("a collation", f"table {name}")
            # A row can leave a column out, so a long default could expand a small file hugely.
            if any(len(str(default)) > _LONGEST_DEFAULT for _, _, _, _, default, *_ in columns):
                _refuse_unsafe_schema("a long default value", f"table {name}")
            self.columns[name.lower()] = {column[1].lower() for column in columns}
            if self.columns[name.lower()] & {"rowid", "_rowid_"}:
                _refuse_unsafe_schema("a column that hides the row id", f"table {name}")
        elif not name.startswith(("sqlite_", "vectors_")):
            self.other_tables.append(name)

    def _pragma(self, pragma: str, name: str) -> list[Row]:
        literal = name.replace("'", "''")
        return self._connection.execute(f"PRAGMA {pragma}('{literal}')").fetchall()

    @contextmanager
    def _refusing_damage(self, where: str = "") -> Iterator[None]:
        """Turn an error from SQLite into `Refused`."""
        try:
            yield
        except (sqlite3.Error, UnicodeError, MemoryError) as problem:
            _refuse_damaged(str(problem), where)

    def rows(self, table: str, columns: str) -> list[Row]:
        """Return every row of one of ACX's tables, or no rows if the table is absent.

        `table` and `columns` go into the SQL as they are, so they must never come from the file.
        """
        if table not in self.columns:
            return []
        with self._refusing_damage(table):
            if not self.is_small:
                (total,) = self._connection.execute(f"SELECT count(*) FROM {table}").fetchone()
                self._limits.enforce("cartridge_objects", total, "The number of rows", table)
            return self._connection.execute(f"SELECT {columns} FROM {table}").fetchall()

    def rows_by_key(self, table: str, columns: str) -> dict[str, Row]:
        """Map the first of `columns` to the rest, for every row.

        Raise `Refused` if a key is repeated or is not text.
        """
        result: dict[str, Row] = {}
        for key, *rest in self.rows(table, columns):
            if not isinstance(key, str) or key in result:
                message = "The row's key is repeated or is not text, so readers could disagree."
                raise Refused(error("row-invalid", message, f"{table} {quoted(key)}"))
            result[key] = tuple(rest)
        return result

    @cached_property
    def _all_files(self) -> dict[int, bytes]:
        return dict(self.rows("sqlar", "rowid, CAST(data AS BLOB)"))

    def chunks(self, rowid: int) -> Iterable[bytes]:
        """Return the stored bytes of one `sqlar` row in pieces, without decompressing them."""
        return [self._all_files[rowid]] if self.is_small else self._stream_chunks(rowid)

    def _stream_chunks(self, rowid: int) -> Iterator[bytes]:
        with (
            self._refusing_damage("sqlar"),
            self._connection.blobopen("sqlar", "data", rowid, readonly=True) as blob,
        ):
            while chunk := blob.read(_CHUNK_BYTES):
                yield chunk

    def stored_size(self, rowid: int) -> int:
        """Return the number of bytes that one `sqlar` row stores, before decompression."""
        if self.is_small:
            return len(self._all_files[rowid])
        with (
            self._refusing_damage("sqlar"),
            self._connection.blobopen("sqlar", "data", rowid, readonly=True) as blob,
        ):
            return len(blob)


def without_wal(data: bytes) -> bytes:
    """Return the file with write-ahead logging turned off in its header.

    That mode needs extra files beside the database, which a database in memory cannot have.
    """
    is_wal = data[18:20] == b"\2\2"
    return b"".join((data[:18], b"\1\1", memoryview(data)[20:])) if is_wal else data


def _check_header(data: bytes) -> None:
    """Refuse a file that is not an ACX 1 database, or whose length disagrees with its header."""
    if len(data) < 100:
        _refuse_truncated(f"{len(data)} bytes, less than a header")
    (page_size,) = struct.unpack_from(">H", data, 16)
    changes, pages = struct.unpack_from(">II", data, 24)
    (application_id,) = struct.unpack_from(">I", data, 68)
    (valid_for,) = struct.unpack_from(">I", data, 92)
    if application_id != APPLICATION_ID:
        message = f"This SQLite file is not a cartridge: its application id is {application_id:#x}."
        raise Refused(error("not-a-cartridge", message, "application_id"))
    if data[60] != SPEC_MAJOR:
        message = f"It follows major version {data[60]} of ACX, and Cartex reads {SPEC_MAJOR}."
        raise Refused(error("version-unsupported", message, "user_version"))
    expected = pages * (65536 if page_size == 1 else page_size)
    if changes != valid_for:
        _refuse_damaged("its header's page count is stale")
    if len(data) < expected:
        _refuse_truncated(f"{len(data):,} of {expected:,} bytes")
    if len(data) > expected:
        _refuse_damaged(f"{len(data) - expected:,} bytes follow its last page")


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Tell SQLite to allow only reading, and the few pragmas and functions that Cartex uses."""
    allowed = (
        action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ)
        or (action == sqlite3.SQLITE_PRAGMA and first in _ALLOWED_PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in _ALLOWED_FUNCTIONS)
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _refuse_truncated(amount: str) -> NoReturn:
    raise Refused(error("file-cut-off", f"The file is cut off: {amount}. Download it again."))


def _refuse_damaged(reason: str, where: str = "") -> NoReturn:
    message = f"The database is damaged: {quoted(reason, 200)}. Get a fresh copy."
    raise Refused(error("database-damaged", message, where))


def _refuse_unsafe_schema(what: str, where: str) -> NoReturn:
    message = f"The database holds {what}, which could show other readers different content."
    raise Refused(error("schema-unsafe", message, where))
