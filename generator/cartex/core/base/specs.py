"""Parse the text by which a user asks for a release: `[KIND:]PUBLISHER/ID[@RANGE]`."""

import re
from dataclasses import dataclass

from cartex.core.base import names
from cartex.core.base.findings import UsageError
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import quoted

_SPEC = re.compile(rf"(?:({'|'.join(KINDS)}):)?({names.NAMESPACE})/({names.DOCUMENT_ID})(?:@(.+))?")


@dataclass(frozen=True, slots=True)
class Spec:
    """A request for a release. It may leave out the kind, and give a range of versions or none."""

    kind: str | None
    publisher: str
    id: str
    range: str | None

    @staticmethod
    def fits(text: str) -> bool:
        """Return whether `parse` would accept `text`."""
        return len(text) < 1000 and _SPEC.fullmatch(text) is not None

    @classmethod
    def parse(cls, text: str) -> "Spec":
        """Split `text` into its parts. Raise `UsageError` if it has another form."""
        match = _SPEC.fullmatch(text) if len(text) < 1000 else None
        if match is None:
            raise UsageError(
                f"{quoted(text)} is not a coordinate. Write [KIND:]PUBLISHER/ID[@VERSION], "
                "as in com.example/reviewer@1.0.0."
            )
        return cls(match[1], match[2], match[3], match[4])

    def exact_version(self) -> str:
        """Return the version. Raise `UsageError` if it is missing or is a range."""
        return names.require_name(names.VERSION, self.range, "version")

    def __str__(self) -> str:
        kind = f"{self.kind}:" if self.kind else ""
        versions = f"@{self.range}" if self.range else ""
        return f"{kind}{self.publisher}/{self.id}{versions}"
