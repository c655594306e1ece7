"""The status that a registry gives a release: active, deprecated, superseded or withdrawn.

The status is advice from the registry's operator (ACX 17.5). It is stored apart from the signed
artifact, and never changes it. This module only defines the models.
"""

from typing import Literal

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import KINDS, ArtifactType, kind_of_type
from cartex.core.parsing.models import CamelModel, Digest, HttpsUri, Id, Publisher, Time, Version


class Pin(CamelModel):
    """A reference to one release, by its name and by the digest of its content."""

    artifact_type: ArtifactType
    publisher_id: Publisher
    id: Id
    version: Version
    digest: Digest

    @classmethod
    def of(cls, release: Coordinate, digest: str) -> "Pin":
        """Return the reference to a release. Raise `Refused` if a name or the digest is invalid."""
        kind = KINDS[release.kind]
        names = {"publisherId": release.publisher, "id": release.id, "version": release.version}
        return cls.read({"artifactType": kind.artifact_type, **names, "digest": digest})

    @property
    def coordinate(self) -> Coordinate:
        """Return the release's kind, publisher, id and version."""
        return Coordinate(
            kind_of_type(self.artifact_type).name, self.publisher_id, self.id, self.version
        )


class Lifecycle(CamelModel):
    """A release's status, with its reason, and any successor or security advisory."""

    status: Literal["active", "deprecated", "withdrawn", "superseded"] = "active"
    reason: str | None = None
    recorded_at: Time | None = None
    successor: Pin | None = None
    advisory: HttpsUri | None = None


ACTIVE = Lifecycle()
