"""Get the OACS records, such as memories and capsules, out of the bytes of one file.

The file is either JSON that OACS's program `acs` printed, or a bundle: a capsule that Cartex signed
together with its records. The caller supplies the bytes, so nothing here opens a file.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.base.findings import Refused, error
from cartex.core.base.kinds import CAPSULE
from cartex.core.oacs.records import Record, find_records
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import Model
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load

M = TypeVar("M", bound=Model)


@dataclass(frozen=True, slots=True)
class RecordFile:
    """The records that one file holds."""

    records: list[Record]
    bundle: Verified | None = None
    """The result of verifying the file, if it is a signed bundle."""


def read_record_file(data: bytes, context: Context, forced_type: str | None = None) -> RecordFile:
    """Return the records in `data`. Outside a bundle, `forced_type` overrides their detected type.

    Raise `Refused` if the data is not JSON, holds something other than records, or is a bundle that
    fails verification.
    """
    if data.startswith(SQLITE_MAGIC):
        message = "This is a database or a cartridge. Give the JSON that `acs` prints."
        raise Refused(error("record-unknown", message))
    value = jsontext.parse(data, context.limits, allow_nan=True)
    if isinstance(value, dict) and value.get("schemaVersion") == CAPSULE.schema_version:
        # This module is slow to import, and only a bundle needs it.
        from cartex.core.artifacts.capsule.artifact import CapsuleBundle

        verified = load(data, context)
        assert isinstance(verified.artifact, CapsuleBundle)
        return RecordFile(verified.artifact.records, verified)
    return RecordFile(list(find_records(value, forced_type)))


def valid_records(records: Iterable[Record], model: type[M]) -> list[M]:
    """Return the records of one type as instances of `model`, skipping those that don't fit it."""
    parsed = (record.as_model(model) for record in records)
    return [instance for instance in parsed if instance is not None]
