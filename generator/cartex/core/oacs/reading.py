"""The OACS records in one file, whether `acs` printed it or it is a signed bundle."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from cartex.core import jsontext, verification
from cartex.core.context import Context
from cartex.core.findings import Refused, error
from cartex.core.kinds import CAPSULE
from cartex.core.models import Model
from cartex.core.oacs.records import Record, find_records
from cartex.core.verification import Verified

M = TypeVar("M", bound=Model)


@dataclass(frozen=True, slots=True)
class RecordFile:
    records: list[Record]
    bundle: Verified | None = None


def read_record_file(data: bytes, context: Context, forced_type: str | None = None) -> RecordFile:
    """A bundle gives up its records only if it verifies."""
    if data.startswith(verification.SQLITE_MAGIC):
        raise Refused(
            error(
                "record-unknown",
                "This is a database or a cartridge. Give the JSON that `acs` prints.",
            )
        )
    value = jsontext.parse(data, context.limits, allow_nan=True)
    if isinstance(value, dict) and value.get("schemaVersion") == CAPSULE.schema_version:
        from cartex.core.capsule.artifact import CapsuleBundle  # Slow to import.

        verified = verification.load(data, context)
        assert isinstance(verified.artifact, CapsuleBundle)
        return RecordFile(verified.artifact.records, verified)
    return RecordFile(list(find_records(value, forced_type)))


def views(records: Iterable[Record], model: type[M]) -> list[M]:
    """The valid records of one type."""
    return [view for record in records if (view := record.view(model))]
