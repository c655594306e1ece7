"""Keep this device's record of each attempt at a level, so that no held-out task is tried twice.

An attempt is one cartridge's run on one benchmark, and a try is one task with or without the
cartridge. The records are under `level-runs/` in the state folder, named by the ROM's digest and the
benchmark's id. So neither renaming a file nor deleting a run's output starts afresh. Failed
attempts are kept too, and a new one must wait for the cooldown that ACX 10.3 asks for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from cartex.agent.plan_run.journal_file import write_durably
from cartex.core.base.digests import bare
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import listing
from cartex.core.base.timestamps import format_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Time
from cartex.system import clock
from cartex.system.files import read_as
from cartex.system.folders import state_folder

COOLDOWN = timedelta(days=7)
INTERRUPTED = "interrupted"


class Trajectory(CamelModel):
    """The record of one try."""

    schema_version: Literal["cartex.trajectory/1"] = "cartex.trajectory/1"
    task: str
    with_cartridge: bool
    started_at: Time
    salt: str
    """A random value, without which the record's published digest would confirm a guessed answer."""
    failure: str | None = None
    """Why the try failed, or None if it passed."""
    output: str = ""
    errors: str = ""


class _AttemptHeader(CamelModel):
    schema_version: Literal["cartex.level-attempt/1"] = "cartex.level-attempt/1"
    started_at: Time
    settings: JsonObject


class LevelAttempt:
    """The tries of one attempt, each in a file of its own."""

    def __init__(self, folder: Path, number: int) -> None:
        self.folder, self.number = folder, number

    def recorded(self, position: int, with_cartridge: bool) -> Trajectory | None:
        """Return the try of the task at this position in the draw, if it was ever started."""
        path = self._path(position, with_cartridge)
        return read_as(Trajectory, path) if path.exists() else None

    def record(self, position: int, trajectory: Trajectory) -> None:
        """Store a try, and return once it is on the disk."""
        path = self._path(position, trajectory.with_cartridge)
        write_durably(path, jsontext.compact(trajectory.to_json()))

    def _path(self, position: int, with_cartridge: bool) -> Path:
        return (
            self.folder / f"{self.number}-{position}-{'with' if with_cartridge else 'without'}.json"
        )


@contextmanager
def open_attempt(
    rom_digest: str, benchmark_id: str, settings: JsonObject, *, start_new: bool
) -> Iterator[LevelAttempt]:
    """Lock and yield the latest attempt, or the first if there is none.

    `start_new` starts another once the cooldown is over. Raise `Refused` if another process has the
    attempt, or if it was started with other `settings`.
    """
    folder = state_folder() / "level-runs" / f"{bare(rom_digest)}-{benchmark_id}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        message = "Another process is running this cartridge on this benchmark. Wait for it to end."
        raise Refused(error("attempt-refused", message)) from None
    with lock:
        number = len(list(folder.glob("attempt-*.json")))
        latest = read_as(_AttemptHeader, folder / f"attempt-{number}.json") if number else None
        if latest is None or not _resumes(latest, settings, start_new):
            number += 1
            header = {"startedAt": format_time(clock.now()), "settings": settings}
            data = jsontext.pretty(_AttemptHeader.read(header).to_json())
            write_durably(folder / f"attempt-{number}.json", data)
        yield LevelAttempt(folder, number)


def _resumes(latest: _AttemptHeader, settings: JsonObject, start_new: bool) -> bool:
    """Return whether to resume `latest` or to start again. Raise `Refused` if neither is allowed."""
    allowed_from = datetime.fromisoformat(latest.started_at) + COOLDOWN
    if start_new and clock.now() >= allowed_from:
        return False
    if changed := [name for name, value in settings.items() if latest.settings.get(name) != value]:
        message = (
            f"This cartridge was run on this benchmark at {latest.started_at}, with a different "
            f"{listing(changed)}. Resume it as it was. "
            f"--new-attempt is allowed from {format_time(allowed_from)}."
        )
        raise Refused(error("attempt-refused", message))
    return True
