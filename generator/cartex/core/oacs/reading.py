"""The OACS records in one file, whether `acs` printed it or it is a signed bundle."""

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
    records: list[Record]
    bundle: Verified | None = None


def read_record_file(data: bytes, context: Context, forced_type: str | None = None) -> RecordFile:
    """A bundle gives up its records only if it verifies."""
    if data.startswith(SQLITE_MAGIC):
        raise Refused(
            error(
                "record-unknown",
                "This is a database or a cartridge. Give the JSON that `acs` prints.",
            )
        )
    value = jsontext.parse(data, context.limits, allow_nan=True)
    if isinstance(value, dict) and value.get("schemaVersion") == CAPSULE.schema_version:
        from cartex.core.artifacts.capsule.artifact import CapsuleBundle  # Slow to import.

        verified = load(data, context)
        assert isinstance(verified.artifact, CapsuleBundle)
        return RecordFile(verified.artifact.records, verified)
    return RecordFile(list(find_records(value, forced_type)))


def views(records: Iterable[Record], model: type[M]) -> list[M]:
    """The valid records of one type."""
    return [view for record in records if (view := record.view(model))]
