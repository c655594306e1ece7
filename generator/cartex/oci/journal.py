"""A record of each write to a registry, so that a crash is never guessed at.

A step is written down as UNKNOWN before it is sent, and again once the registry has answered. What
a kill or a lost reply leaves UNKNOWN is settled by asking the registry.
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


class Heading(CamelModel):
    """The first line of a push journal. Each later one is a step."""

    schema_version: Literal["cartex.push-journal/1"] = "cartex.push-journal/1"
    target: str
    plain_http: bool


class JournalEntry(CamelModel):
    step: Literal["blob", "manifest", "listing"]
    """A listing enters a referrer in its subject's fallback index."""
    repository: str
    tag: str
    digest: Digest
    state: State = "UNKNOWN"

    def ended(self, state: State) -> "JournalEntry":
        return self.model_copy(update={"state": state})


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()

    @classmethod
    @contextmanager
    def of(cls, target: Reference) -> Iterator["Journal"]:
        """Pushes from one machine to one target take turns."""
        folder = state_folder() / "pushes" / sha256_hex(str(target).encode())[:32]
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            yield cls(folder / _FILE)

    @classmethod
    def unsettled(cls) -> Iterator[Heading]:
        for path in sorted(state_folder().glob(f"pushes/*/{_FILE}")):
            if cls(path).unknown():
                yield Heading.read(jsontext.parse(path.read_bytes().partition(b"\n")[0]))

    def steps(self) -> list[JournalEntry]:
        """Each step in its last state. A line that a crash tore is passed over."""
        latest: dict[JournalEntry, JournalEntry] = {}
        for line in self._path.read_bytes().split(b"\n")[1:] if self._path.exists() else ():
            with suppress(Refused):
                step = JournalEntry.read(jsontext.parse(line))
                latest[step.ended("UNKNOWN")] = step
        return list(latest.values())

    def unknown(self) -> list[JournalEntry]:
        return [step for step in self.steps() if step.state == "UNKNOWN"]

    def begin(self, heading: Heading) -> None:
        write_file(self._path, jsontext.compact(heading.to_json()))

    def record(self, *steps: JournalEntry) -> None:
        """A line starts with its break, so that none is ever joined to a torn one."""
        with self._lock, self._path.open("ab") as file:
            file.write(b"".join(b"\n" + jsontext.compact(step.to_json()) for step in steps))

    @contextmanager
    def attempt(self, *steps: JournalEntry) -> Iterator[None]:
        """Only the registry's own refusal makes a step FAILED."""
        self.record(*steps)
        try:
            yield
        except Refused:
            self.record(*(step.ended("FAILED") for step in steps))
            raise
        self.record(*(step.ended("COMMITTED") for step in steps))
