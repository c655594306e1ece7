"""Keep large values in temporary files (the spool) between the steps of one build.

A build reads every release first, and writes pages and the search index later. The spool holds each
release's rendered HTML and analysed text in between. Without it a build of 10,000 skills could not
stay under 500 MiB: holding them in memory takes about 100 MiB more for each 1,000. Computing them
a second time instead would make the build over 50% slower.

The files lie in the build's staging folder, and are removed with it. A value is unpickled only by
the build that wrote it.
"""

import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True, slots=True)
class SpooledValue(Generic[Value]):
    """The place of one value in the spool. Any process of the build can load it."""

    file: str
    offset: int
    size: int

    def load(self) -> Value:
        """Read the value back from its file."""
        with open(self.file, "rb") as file:
            file.seek(self.offset)
            value: Value = pickle.loads(file.read(self.size))
        return value


def spool(folder: Path, value: Value) -> SpooledValue[Value]:
    """Append `value` to a file in `folder`. Each process has its own file, so none needs a lock."""
    path = f"{folder}/spool-{os.getpid()}"
    with open(path, "ab") as file:
        offset = file.tell()
        size = file.write(pickle.dumps(value))
    return SpooledValue(path, offset, size)
