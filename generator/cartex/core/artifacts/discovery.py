"""The metadata of workflows, graphs, capsules and plans, and the rules it must meet to be
published.

ACX calls these the discovery fields (14.1, 17.3): the name, description, licence, authors and tags
by which people find an artifact. Its lineage lists the artifacts that it was derived from. This
module does no I/O.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from cartex.core.artifacts.description import Card, Section, table
from cartex.core.base.findings import Finding, error
from cartex.core.base.kinds import KINDS, ArtifactType, Kind
from cartex.core.base.messages import quoted
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import (
    Digest,
    HttpsUri,
    Id,
    Namespace,
    NoNullModel,
    Publisher,
    Some,
    SomeDistinct,
    Tag,
    Text120,
    Text1000,
    Uri,
    Version,
    repeated,
)
from cartex.core.parsing.spdx import is_spdx_expression
from cartex.core.reports import Identity
from cartex.core.review.secrets import acx_scan


class Author(NoNullModel):
    """A person or organisation that wrote the artifact."""

    name: Text120
    url: Uri | None = None


class Parent(NoNullModel):
    """An artifact that this one was derived from, identified by its name and digest."""

    artifact_type: ArtifactType
    publisher_id: Publisher
    id: Id
    version: Version | None = None
    digest: Digest
    relation: Literal["fork", "remix", "derived-from", "supersedes"]
    source: HttpsUri | None = None

    def __str__(self) -> str:
        return f"{self.publisher_id}/{self.id}" + (f"@{self.version}" if self.version else "")


class Lineage(NoNullModel):
    """The artifacts that this one was derived from."""

    parents: Annotated[list[Parent], Field(min_length=1, max_length=8)]
    note: Text1000 | None = None


class Discoverable(NoNullModel):
    """The metadata fields of a JSON artifact. A draft needs only an id; a release needs more."""

    id: Id
    version: Version | None = None
    name: Annotated[str, Field(min_length=3, max_length=120)] | None = None
    description: Annotated[str, Field(max_length=2000)] | None = None
    license: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    authors: Some[Author] | None = None
    tags: Annotated[SomeDistinct[Tag], Field(max_length=20)] | None = None
    homepage: Uri | None = None
    lineage: Lineage | None = None
    extensions: dict[Namespace, Any] | None = None
    integrity: dict[str, Any] | None = None

    @property
    def parents(self) -> list[dict[str, Any]]:
        """Return the parents in the lineage as JSON objects, if there are any."""
        return [parent.to_json() for parent in self.lineage.parents] if self.lineage else []


def lineage_sections(parents: list[dict[str, Any]]) -> list[Section]:
    """Return an artifact's parents as a table to display."""
    rows = [(parent["relation"], Parent.read(parent), parent["digest"]) for parent in parents]
    return table("Lineage", ("Relation", "Parent", "Digest"), rows)


def publishing_findings(kind: Kind, body: JsonObject, identity: Identity) -> Iterator[Finding]:
    """Yield an error for each way in which the metadata is not fit to publish.

    For the kinds that ACX defines, this also runs ACX's secret scan over the whole body.
    """
    # ACX requires a description, a licence, an author and a tag for the kinds that it defines.
    # Capsules and plans don't need them, so that nobody has to invent them.
    is_acx = kind.acx_type is not None
    required = [
        "version",
        "name",
        *(["description", "license", "authors", "tags"] if is_acx else []),
    ]
    for key in required:
        if key not in body:
            yield error("metadata-missing", f"A published {kind.name} needs this key.", key)
    card = Card.of(body)
    if card.license and not is_spdx_expression(card.license):
        message = f"{quoted(card.license)} is not an SPDX expression, such as MIT OR Apache-2.0."
        yield error("license-invalid", message, "license")
    yield from _lineage_findings(kind, body, identity)
    if is_acx:
        for key, text, minimum in (("name", card.name, 3), ("description", card.description, 20)):
            if body.get(key) == text and len(text.strip()) < minimum:
                yield error("metadata-missing", f"Write at least {minimum} characters.", key)
        yield from acx_scan.scan(body)


def _lineage_findings(kind: Kind, body: JsonObject, identity: Identity) -> Iterator[Finding]:
    try:
        parents = Lineage.model_validate(body.get("lineage")).parents
    except ValidationError:
        return  # There is no lineage, or the schema check reports what is wrong with it.
    yield from repeated(
        "lineage.parents",
        (f"{parent.artifact_type} {parent} {parent.digest}" for parent in parents),
    )
    acx_types = {other.acx_type for other in KINDS.values()}
    for index, parent in enumerate(parents):
        where = f"lineage.parents[{index}]"
        if kind.acx_type and parent.artifact_type not in acx_types:
            yield error("lineage-invalid", "ACX allows only its own kinds as parents.", where)
        if (
            parent.artifact_type == kind.artifact_type
            and (parent.publisher_id, parent.id) == (identity.publisher, identity.id)
            and parent.version in (identity.version, None)
        ):
            message = "The parent has this artifact's own coordinate. Give it a new id or version."
            yield error("lineage-invalid", message, where)
