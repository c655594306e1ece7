"""Store the records of one run durably, and read them back only if this device wrote them.

A journal is JSON Lines. It may lie in a checkout, where anyone could have written that an approval
was given, or removed the line that says a payment was sent. So each run has a folder in this
device's state folder, which holds:

- `key`, with which each line is authenticated together with all the lines before it (an HMAC chain);
- `length`, the number of lines written, which shows if the journal is an older copy of itself;
- `lock`, which keeps out a second process, even one that has a copy of the journal;
- the results that later steps need and that the journal can't hold.
"""

import hmac
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.base.limits import LIMITS
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.text import decode
from cartex.system.files import already_there, located, write_file
from cartex.system.folders import locked, state_folder

VERSION = "cartex.plan-journal/1"

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_START_AFRESH = "To run every step from the start, name a new journal."


def has_records(path: Path) -> bool:
    """Return whether there is anything at `path` but an empty file, such as `mktemp` makes."""
    return path.exists() and not (path.is_file() and path.stat().st_size == 0)


class JournalFile:
    """The authenticated records of a journal. The first describes the run."""

    def __init__(self, path: Path) -> None:
        """Read the journal, and change nothing. Raise `Refused` unless it is this device's, whole."""
        self.path = path
        with located(path):
            lines = _read_lines(path)
            self.folder = _folder_of(lines[0])
            """The run's folder in this device's state folder."""
            self._key = (self.folder / "key").read_bytes()
            self.records = self._authenticate(lines)
        self._is_damaged = False

    @staticmethod
    def create(path: Path, header: JsonObject) -> None:
        """Start the journal of a new run. Raise `Refused` if there is a file at `path`."""
        run, key = os.urandom(16).hex(), os.urandom(32)
        folder = state_folder() / "plan-runs" / run
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(path.parent):
            if has_records(path):
                raise already_there(path, "Another run has just started it.")
            folder.mkdir(mode=0o700, parents=True)
            write_durably(folder / "key", key)
            write_durably(folder / "length", b"1")
            _sync_folder(folder.parent)
            first = _signed({"schemaVersion": VERSION, "run": run, **header}, key, "")
            write_durably(path, _line(first))

    @classmethod
    @contextmanager
    def for_writing(cls, path: Path) -> Iterator["JournalFile"]:
        """Lock the run and yield its journal. Raise `Refused` if another process has it."""
        try:
            lock = FileLock(cls(path).folder / "lock").acquire(blocking=False)
        except Timeout:
            message = "Another run is using this journal. Wait for it to end."
            raise Refused(error("journal-busy", message, str(path))) from None
        with lock:
            journal = cls(path)  # The last holder of the lock may have added to it.
            intact = b"".join(map(_line, journal.records))
            if path.read_bytes() != intact:  # A write was cut short, or an editor saved it.
                write_durably(path.resolve(), intact)
            yield journal

    def append(self, record: JsonObject) -> None:
        """Add a record, and return once it is on the disk. Raise `Unreachable` if that fails."""
        if self._is_damaged:
            raise Unreachable(f"Can't write {self.path}: an earlier write failed.")
        signed = _signed(record, self._key, self.records[-1]["mac"])
        try:
            # Without O_CREAT, a journal that was deleted during the run is an error.
            with open(os.open(self.path, os.O_WRONLY | os.O_APPEND), "ab") as file:
                file.write(_line(signed))
                file.flush()
                os.fsync(file.fileno())
            self.records.append(signed)
            # This needs no sync: after a power cut it can only be too low, which refuses nothing.
            with (self.folder / "length").open("r+b") as file:
                file.write(b"%d" % len(self.records))
        except OSError as problem:
            self._is_damaged = True
            raise Unreachable(f"Can't write {self.path}: {problem.strerror}.") from None

    def _authenticate(self, lines: list[str]) -> list[JsonObject]:
        records: list[JsonObject] = []
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            record = _parse(line)
            if record is None and number == len(lines):
                break  # The last write was cut short, so nothing was done on the strength of it.
            previous = records[-1]["mac"] if records else ""
            if record is None or not hmac.compare_digest(
                _line(record), _line(_signed(record, self._key, previous))
            ):
                message = "This is not what the run wrote. Restore the journal as it was."
                raise Refused(error("journal-changed", message, f"line {number}"))
            records.append(record)
        if len(records) < (written := int((self.folder / "length").read_bytes())):
            message = (
                f"The run wrote {written:,} lines, and this copy has {len(records):,}. "
                "Going on from it could repeat a call. Use the newest copy."
            )
            raise Refused(error("journal-changed", message))
        return records


def write_durably(path: Path, data: bytes) -> None:
    """Write a file that only its owner can read, and that a power cut will not remove."""
    write_file(path, data, 0o600)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some file systems can't sync a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _read_lines(path: Path) -> list[str]:
    if not path.is_file():
        raise Unreachable(f"Can't read the journal {path}: there is no file of that name.")
    LIMITS.enforce("journal_bytes", path.stat().st_size, "The journal's size")
    # `splitlines` would also split at characters that JSON allows in a string, such as U+2028.
    return re.split(r"\r\n?|\n", decode(path.read_bytes()).strip())


def _folder_of(first_line: str) -> Path:
    """Return the folder of the run that a journal claims to be of, if this device has it."""
    header = _parse(first_line) or {}
    run = str(header.get("run"))
    if header.get("schemaVersion") != VERSION or not _RUN_ID.fullmatch(run):
        message = f"This is not a journal in the format {VERSION}. {_START_AFRESH}"
        raise Refused(error("journal-foreign", message))
    folder = state_folder() / "plan-runs" / run
    if not (folder / "key").is_file():
        message = (
            "This journal was not written by this user on this device, so it is not believed. "
            f"Resume it where it was started. {_START_AFRESH}"
        )
        raise Refused(error("journal-foreign", message))
    return folder


def _parse(line: str) -> JsonObject | None:
    """Parse a line. Its HMAC vouches for it, so the limits on other JSON don't apply."""
    with suppress(ValueError, RecursionError):
        value: Any = json.loads(line)
        return value if isinstance(value, dict) else None
    return None


def _signed(record: JsonObject, key: bytes, previous_mac: str) -> JsonObject:
    content = {name: value for name, value in record.items() if name != "mac"}
    mac = hmac.digest(key, previous_mac.encode() + _line(content), "sha256")
    return {**content, "mac": mac.hex()}


def _line(record: JsonObject) -> bytes:
    return json.dumps(record).encode() + b"\n"
