"""Read OACS records from local files.

OACS is the JSON format in which agents exchange context, such as memories, evidence and grants of
access. This module only reads the files that it is given.
"""

from collections.abc import Iterable
from pathlib import Path

from cartex.core.oacs.reading import read_record_file
from cartex.core.oacs.records import Record
from cartex.core.trust.context import Context
from cartex.system.context import device_context
from cartex.system.files import located, read_input


def read_records(paths: Iterable[Path], context: Context | None = None) -> list[Record]:
    """Return the records of all the files, in order. Raise `Refused`, naming an invalid file."""
    records: list[Record] = []
    for path in paths:
        with located(path):
            records += read_record_file(read_input(path), context or device_context()).records
    return records
