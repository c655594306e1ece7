"""What a build's first pass leaves on disk for its second, so that memory needn't hold it."""

import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple


class Ticket(NamedTuple):
    file: str
    offset: int
    size: int

    def claim(self) -> Any:
        with open(self.file, "rb", buffering=0) as file:
            file.seek(self.offset)
            return pickle.loads(file.read(self.size))


def deposit(folder: Path, *values: object) -> list[Ticket]:
    """Each process appends to a file of its own."""
    tickets = []
    with open(name := f"{folder}/spool-{os.getpid()}", "ab") as file:
        for value in values:
            offset = file.tell()
            tickets.append(Ticket(name, offset, file.write(pickle.dumps(value))))
    return tickets
