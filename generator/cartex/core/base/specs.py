"""How people name a release: `[KIND:]PUBLISHER/ID[@RANGE]`."""

import re
from dataclasses import dataclass

from cartex.core.base import names
from cartex.core.base.findings import UsageError
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import quoted

_SPEC = re.compile(rf"(?:({'|'.join(KINDS)}):)?({names.NAMESPACE})/({names.DOCUMENT_ID})(?:@(.+))?")


@dataclass(frozen=True, slots=True)
class Spec:
    kind: str | None
    publisher: str
    id: str
    range: str | None

    @staticmethod
    def fits(text: str) -> bool:
        return len(text) < 1000 and _SPEC.fullmatch(text) is not None

    @classmethod
    def parse(cls, text: str) -> "Spec":
        match = _SPEC.fullmatch(text) if len(text) < 1000 else None
        if match is None:
            raise UsageError(
                f"{quoted(text)} is no coordinate. Write [KIND:]PUBLISHER/ID[@VERSION], "
                "as in com.example/reviewer@1.0.0."
            )
        return cls(match[1], match[2], match[3], match[4])

    def exact_version(self) -> str:
        return names.require_name(names.VERSION, self.range, "version")

    def __str__(self) -> str:
        kind, wanted = f"{self.kind}:" if self.kind else "", f"@{self.range}" if self.range else ""
        return f"{kind}{self.publisher}/{self.id}{wanted}"
