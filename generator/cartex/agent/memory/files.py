"""Read and change the file that holds a memory store: a JSON file of its own, or a cartridge.

A change holds a lock on the file's folder from reading to writing, and replaces the file in one
step. So two processes that write at once lose nothing, and a reader needs no lock. No index, journal
or backup is kept, so text that a change removes is in no file afterwards.
"""

import stat
from collections.abc import Callable
from pathlib import Path

from cartex.agent.memory.save_rows import change_history, read_history
from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.base.findings import Unreachable
from cartex.core.oacs.memory_history import MemoryHistory
from cartex.core.verify import load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input, write_file
from cartex.system.folders import locked


def is_cartridge(path: Path) -> bool:
    """Return whether `path` is a cartridge, or is named like one that doesn't exist."""
    if not path.is_file():
        return path.suffix == ".acx"
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def load(path: Path) -> MemoryHistory:
    """Return the memories in the file. Raise `Unreachable` if there is no such file."""
    with located(path):
        data = read_input(path)
        if data.startswith(SQLITE_MAGIC):
            return read_history(load_cartridge(data, device_context())[1])
        return MemoryHistory.parse(data) if data else MemoryHistory()


def change(path: Path, edit: Callable[[MemoryHistory], None]) -> None:
    """Apply `edit` to the memories in the file, and store the result unless it raises.

    A JSON file that doesn't exist is created, and only its owner can read it.
    """
    real = path.resolve()
    if not real.parent.is_dir():
        raise Unreachable(f"Can't write {path}: its folder doesn't exist.")
    if is_cartridge(path):
        change_history(path, edit)
        return
    with locked(real.parent):
        exists = real.exists()
        history = load(path) if exists else MemoryHistory()
        with located(path):
            edit(history)
        write_file(real, history.to_bytes(), stat.S_IMODE(real.stat().st_mode) if exists else 0o600)
