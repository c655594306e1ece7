"""A release's standing in a registry (ACX 17.5). It is advice, and never changes the artifact."""

from typing import Literal

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import KINDS, ArtifactType, kind_of_type
from cartex.core.parsing.models import CamelModel, Digest, HttpsUri, Id, Publisher, Time, Version


class Pin(CamelModel):
    """One release, down to its content."""

    artifact_type: ArtifactType
    publisher_id: Publisher
    id: Id
    version: Version
    digest: Digest

    @classmethod
    def of(cls, at: Coordinate, digest: str) -> "Pin":
        kind = KINDS[at.kind]
        names = {"publisherId": at.publisher, "id": at.id, "version": at.version}
        return cls.read({"artifactType": kind.artifact_type, **names, "digest": digest})

    @property
    def coordinate(self) -> Coordinate:
        return Coordinate(
            kind_of_type(self.artifact_type).name, self.publisher_id, self.id, self.version
        )


class Lifecycle(CamelModel):
    status: Literal["active", "deprecated", "withdrawn", "superseded"] = "active"
    reason: str | None = None
    recorded_at: Time | None = None
    successor: Pin | None = None
    advisory: HttpsUri | None = None


ACTIVE = Lifecycle()
