"""The push journal: a local file that records each write to an OCI registry, and its result.

A step is recorded as UNKNOWN before its request is sent, and as COMMITTED or FAILED once the
registry has answered. If the process is killed or the reply is lost, the step stays UNKNOWN, and a
later run can ask the registry what happened.

Journals are JSON Lines files under `pushes/` in the user's state folder. This module reads and
writes them, and makes no network request.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest
from cartex.oci.reference import Reference
from cartex.system.files import write_file
from cartex.system.folders import locked, state_folder

State = Literal["COMMITTED", "FAILED", "UNKNOWN"]
_FILE = "journal.jsonl"


class JournalHeader(CamelModel):
    """The first line of a push journal, which says where the push goes."""

    schema_version: Literal["cartex.push-journal/1"] = "cartex.push-journal/1"
    target: str
    plain_http: bool


class JournalEntry(CamelModel):
    """One write to an OCI registry, and its state. Each line after the first holds one."""

    step: Literal["blob", "manifest", "listing"]
    """What is written. A "listing" adds a signature to the index of an image's attachments."""
    repository: str
    tag: str
    digest: Digest
    state: State = "UNKNOWN"

    def with_state(self, state: State) -> "JournalEntry":
        """Return a copy of this entry with another state."""
        return self.model_copy(update={"state": state})


class Journal:
    """The journal file of the pushes to one target. Several threads may record steps at once."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    @classmethod
    @contextmanager
    def of(cls, target: Reference) -> Iterator["Journal"]:
        """Yield the locked journal for `target`, so that this device's pushes to it take turns."""
        folder = state_folder() / "pushes" / sha256_hex(str(target).encode())[:32]
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield cls(folder / _FILE)

    @classmethod
    def unsettled(cls) -> Iterator[JournalHeader]:
        """Yield the header of each journal on this device that has an UNKNOWN step."""
        for path in sorted(state_folder().glob(f"pushes/*/{_FILE}")):
            if cls(path).unknown():
                yield JournalHeader.read(jsontext.parse(path.read_bytes().partition(b"\n")[0]))

    def steps(self) -> list[JournalEntry]:
        """Return each step in its latest state, skipping any line that a crash cut short."""
        latest: dict[JournalEntry, JournalEntry] = {}
        for line in self._path.read_bytes().split(b"\n")[1:] if self._path.exists() else ():
            with suppress(Refused):
                step = JournalEntry.read(jsontext.parse(line))
                latest[step.with_state("UNKNOWN")] = step
        return list(latest.values())

    def unknown(self) -> list[JournalEntry]:
        """Return the steps whose result is not known."""
        return [step for step in self.steps() if step.state == "UNKNOWN"]

    def begin(self, header: JournalHeader) -> None:
        """Start a new journal, replacing that of the previous push."""
        write_file(self._path, jsontext.compact(header.to_json()))

    def record(self, *steps: JournalEntry) -> None:
        """Append one line for each step.

        The newline comes before each line, so that a line is never joined to one that a crash cut
        short.
        """
        with self._lock, self._path.open("ab") as file:
            file.write(b"".join(b"\n" + jsontext.compact(step.to_json()) for step in steps))

    @contextmanager
    def attempt(self, *steps: JournalEntry) -> Iterator[None]:
        """Record `steps` as UNKNOWN, run the block that sends them, and record the result.

        They are COMMITTED if the block succeeds, and FAILED if it raises `Refused`. After any other
        error they stay UNKNOWN, because the registry may have carried them out.
        """
        self.record(*steps)
        try:
            yield
        except Refused:
            self.record(*(step.with_state("FAILED") for step in steps))
            raise
        self.record(*(step.with_state("COMMITTED") for step in steps))
