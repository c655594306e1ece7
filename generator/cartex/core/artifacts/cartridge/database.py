"""A stranger's SQLite file, opened so that it can do nothing but hand over rows.

It is copied into memory, so nothing is read or written beside it. Its schema may hold no code, and
its indexes must agree with its tables, so that every other reader sees the rows that we checked.
"""

import re
import sqlite3
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NoReturn

from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import Limits
from cartex.core.base.messages import quoted

APPLICATION_ID = 0x41435831
SPEC_MAJOR = 1
USER_VERSION = 0x01000100
SAVE_FLAG = 1

TABLES = frozenset(
    {"cartridge", "sqlar", "memory", "vectors", "objects", "signatures", "attestations"}
    | {"acx_skill", "capabilities"}
)
_REQUIRED_TABLES = ("cartridge", "sqlar", "objects")
_PRAGMAS = frozenset({"integrity_check", "table_xinfo", "index_list", "index_xinfo"})
_FUNCTIONS = frozenset({"typeof", "length", "count"})
_VEC0 = re.compile(r'CREATE VIRTUAL TABLE "?vectors"? USING vec0\s*\(', re.IGNORECASE)
_MOST_SCHEMA_ENTRIES, _LONGEST_DEFAULT = 200, 100
_SMALL = 400_000
_CHUNK = 1 << 20

Row = tuple[Any, ...]

_sound_schemas: dict[tuple[Row, ...], tuple[dict[str, set[str]], list[str]]] = {}
"""What `_check_schema` found, for the last few that passed. One exporter's files all share one."""


class Database:
    def __init__(self, data: bytes, limits: Limits) -> None:
        limits.enforce("cartridge_bytes", len(data), "The file's size")
        _check_header(data)
        self._limits = limits
        self.is_small = len(data) <= min(_SMALL, 4 * limits.cartridge_objects)
        """Too small for too many rows, since each takes four bytes. Its files are read at once."""
        self.columns: dict[str, set[str]] = {}
        """The columns of each ordinary table that ACX defines."""
        self.other_tables: list[str] = []
        self._connection = sqlite3.connect(":memory:", check_same_thread=False)
        with self._reading():
            self._open(data)
            self._check_schema()
            verdict = self._connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
        if verdict != "ok":
            _damaged(" ".join(verdict.split()))

    def __del__(self) -> None:
        if connection := getattr(self, "_connection", None):
            connection.close()

    def _open(self, data: bytes) -> None:
        connection = self._connection
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, max(len(data), 1 << 16))
        connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, 1 << 16)
        connection.setlimit(sqlite3.SQLITE_LIMIT_COLUMN, 100)
        connection.deserialize(without_wal(data))
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        for pragma in ("trusted_schema=0", "query_only=1", "cell_size_check=1"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute("PRAGMA ignore_check_constraints=1")  # They are the author's code too.
        connection.set_authorizer(_authorize)
        # Pages that point at one another can make a small file take forever to walk.
        steps = iter(range(1000 + len(data) // 200))
        connection.set_progress_handler(lambda: next(steps, None) is None, 10_000)

    def _check_schema(self) -> None:
        query = "SELECT type, name, tbl_name, rootpage, sql FROM sqlite_master"
        entries = self._connection.execute(query).fetchmany(_MOST_SCHEMA_ENTRIES + 1)
        if len(entries) > _MOST_SCHEMA_ENTRIES:
            _unsafe(f"more than {_MOST_SCHEMA_ENTRIES} tables and indexes", "sqlite_master")
        schema = tuple((*names, bool(root_page), sql) for *names, root_page, sql in entries)
        if known := _sound_schemas.get(schema):
            self.columns, self.other_tables = known
            return
        for kind, name, _, root_page, sql in entries:
            if kind not in ("table", "index") or not isinstance(name, str):
                _unsafe(f"a {kind}", f"{kind} {name}")
            if kind == "index":
                continue
            if root_page:
                self._check_table(name, str(sql))
            elif name != "vectors" or not _VEC0.match(str(sql)):  # ACX's own, which we never read.
                _unsafe("a virtual table", f"table {name}")
        for table in _REQUIRED_TABLES:
            if table not in self.columns:
                raise Refused(error("table-missing", "A cartridge needs this table.", table))
        if len(_sound_schemas) > 8:
            _sound_schemas.clear()
        _sound_schemas[schema] = self.columns, self.other_tables

    def _check_table(self, name: str, sql: str) -> None:
        columns = self._pragma("table_xinfo", name)
        if any(hidden for *_, hidden in columns):
            _unsafe("a generated column", f"table {name}")
        for _, index, _, _, partial in self._pragma("index_list", name):
            if partial or any(part[1] == -2 for part in self._pragma("index_xinfo", index)):
                _unsafe("an index with an expression", f"index {index}")
        if name.lower() in TABLES:
            if "collate" in sql.lower():
                _unsafe("a collation", f"table {name}")
            # A row can leave a column out, so a long default would make a small file vast.
            if any(len(str(column[4])) > _LONGEST_DEFAULT for column in columns):
                _unsafe("a long default value", f"table {name}")
            self.columns[name.lower()] = {column[1].lower() for column in columns}
            if self.columns[name.lower()] & {"rowid", "_rowid_"}:
                _unsafe("a column that hides the row id", f"table {name}")
        elif not name.startswith(("sqlite_", "vectors_")):
            self.other_tables.append(name)

    def _pragma(self, pragma: str, name: str) -> list[Row]:
        literal = name.replace("'", "''")
        return self._connection.execute(f"PRAGMA {pragma}('{literal}')").fetchall()

    @contextmanager
    def _reading(self, where: str = "") -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, UnicodeError, MemoryError) as problem:
            _damaged(str(problem), where)

    def rows(self, table: str, columns: str) -> list[Row]:
        """Every row of one of ACX's tables; none if the table is absent."""
        if table not in self.columns:
            return []
        with self._reading(table):
            if not self.is_small:
                (total,) = self._connection.execute(f"SELECT count(*) FROM {table}").fetchone()
                self._limits.enforce("cartridge_objects", total, "The number of rows", table)
            return self._connection.execute(f"SELECT {columns} FROM {table}").fetchall()

    def keyed(self, table: str, columns: str) -> dict[str, Row]:
        """The rows by their first column, which must be text and unique."""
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
        """One `sqlar` row's stored bytes, piece by piece."""
        return [self._all_files[rowid]] if self.is_small else self._streamed(rowid)

    def _streamed(self, rowid: int) -> Iterator[bytes]:
        with (
            self._reading("sqlar"),
            self._connection.blobopen("sqlar", "data", rowid, readonly=True) as blob,
        ):
            while chunk := blob.read(_CHUNK):
                yield chunk

    def stored_size(self, rowid: int) -> int:
        if self.is_small:
            return len(self._all_files[rowid])
        with (
            self._reading("sqlar"),
            self._connection.blobopen("sqlar", "data", rowid, readonly=True) as blob,
        ):
            return len(blob)


def without_wal(data: bytes) -> bytes:
    """A WAL header asks for side files, which a database in memory can't have."""
    is_wal = data[18:20] == b"\2\2"
    return b"".join((data[:18], b"\1\1", memoryview(data)[20:])) if is_wal else data


def _check_header(data: bytes) -> None:
    if len(data) < 100:
        _cut_off(f"{len(data)} bytes, less than a header")
    (page_size,) = struct.unpack_from(">H", data, 16)
    changes, pages = struct.unpack_from(">II", data, 24)
    (application_id,) = struct.unpack_from(">I", data, 68)
    (valid_for,) = struct.unpack_from(">I", data, 92)
    if application_id != APPLICATION_ID:
        message = f"This SQLite file is no cartridge: its application id is {application_id:#x}."
        raise Refused(error("not-a-cartridge", message, "application_id"))
    if data[60] != SPEC_MAJOR:
        message = f"It follows major version {data[60]} of ACX, and Cartex reads {SPEC_MAJOR}."
        raise Refused(error("version-unsupported", message, "user_version"))
    expected = pages * (65536 if page_size == 1 else page_size)
    if changes != valid_for:
        _damaged("its header's page count is stale")
    if len(data) < expected:
        _cut_off(f"{len(data):,} of {expected:,} bytes")
    if len(data) > expected:
        _damaged(f"{len(data) - expected:,} bytes follow its last page")


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    allowed = (
        action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ)
        or (action == sqlite3.SQLITE_PRAGMA and first in _PRAGMAS)
        or (action == sqlite3.SQLITE_FUNCTION and second in _FUNCTIONS)
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _cut_off(amount: str) -> NoReturn:
    raise Refused(error("file-cut-off", f"The file is cut off: {amount}. Download it again."))


def _damaged(reason: str, where: str = "") -> NoReturn:
    message = f"The database is damaged: {quoted(reason, 200)}. Get a fresh copy."
    raise Refused(error("database-damaged", message, where))


def _unsafe(what: str, where: str) -> NoReturn:
    message = f"The database holds {what}, which could show other readers different content."
    raise Refused(error("schema-unsafe", message, where))
