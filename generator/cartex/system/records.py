"""OACS records from files."""

from collections.abc import Iterable
from pathlib import Path

from cartex.core.oacs.reading import read_record_file
from cartex.core.oacs.records import Record
from cartex.core.trust.context import Context
from cartex.system.context import device_context
from cartex.system.files import located, read_input


def read_records(paths: Iterable[Path], context: Context | None = None) -> list[Record]:
    records: list[Record] = []
    for path in paths:
        with located(path):
            records += read_record_file(read_input(path), context or device_context()).records
    return records
