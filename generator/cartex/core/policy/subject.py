"""The content that a policy judges: a verified artifact, or a plain folder of files.

Facts and licences are read from the content itself, never from an index or a lock file. They are
read only if a rule needs them. This module does no I/O.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import Fact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused
from cartex.core.reports import Integrity, Report

if TYPE_CHECKING:
    from cartex.core.review.folder import PlainFolder
    from cartex.core.verify import Verified


class DeclaredLicense(NamedTuple):
    """The licence that one part of the content gives itself, which is empty if it gives none."""

    expression: str
    where: str = ""


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a policy needs to know about some content. Make one with an `of_` method."""

    name: str
    """The coordinate of a signed release. For unsigned content, it is the folder's name or an id."""
    coordinate: Coordinate | None = None
    publisher: str | None = None
    keyid: str | None = None
    """The signer's key, or None if the content is unsigned."""
    source: str | None
    """The URL or absolute path that it was fetched from. None skips the rule on sources."""
    is_managed: bool = True
    """False for a skill that lies in a host's folder although Cartex didn't install it."""
    facts: Callable[[], Sequence[Fact]]
    licenses: Callable[[], Sequence[DeclaredLicense]]

    @classmethod
    def of_verified(cls, verified: "Verified", *, source: str | None) -> Self:
        """Describe a release that passed verification."""
        return cls.of_artifact(verified.artifact, verified.report, source=source)

    @classmethod
    def of_artifact(cls, artifact: Artifact, report: Report, *, source: str | None) -> Self:
        """Describe an artifact that may be unsigned. `report` is the result of verifying it."""
        is_signed = report.integrity is Integrity.INTACT
        coordinate = report.coordinate if is_signed else None
        return cls(
            name=str(coordinate or artifact.identity.id or artifact.kind.name),
            coordinate=coordinate,
            publisher=report.publisher if is_signed else None,
            keyid=report.keyid if is_signed else None,
            source=source,
            facts=artifact.facts,
            licenses=lambda: _licenses(artifact.card.license, _skill_files(artifact)),
        )

    @classmethod
    def of_folder(
        cls,
        folder: "PlainFolder",
        *,
        source: str | None,
        is_managed: bool = True,
        license: str | None = None,
    ) -> Self:
        """Describe an unsigned skill or plugin, such as one from git or one copied in by hand.

        `license` is that of the whole folder, if its repository's licence files tell it.
        """
        return cls(
            name=folder.name,
            source=source,
            is_managed=is_managed,
            facts=lambda: folder.facts,
            licenses=lambda: _licenses(license or folder.card.license, folder.skill_files()),
        )


def _skill_files(artifact: Artifact) -> Iterable[tuple[str, bytes]]:
    """Yield the path and content of each SKILL.md in an artifact."""
    for skill in artifact.skills if isinstance(artifact, Cartridge) else ():
        if file := skill.instructions:
            yield f"{skill.name}/{file.path}", file.read()


def _licenses(
    overall: str | None, skill_files: Iterable[tuple[str, bytes]]
) -> list[DeclaredLicense]:
    """Return every licence that must be allowed: that of the whole, and each skill's own.

    The licence of the whole stands in for a skill that names none, or that only refers to a file.
    """
    from cartex.core.artifacts.cartridge.frontmatter import read_skill_text

    licenses = []
    for path, data in skill_files:
        own = DeclaredLicense("", path)
        with suppress(Refused):
            skill = read_skill_text(data)
            line = skill.lines.get("license")
            own = DeclaredLicense(skill.text("license"), f"{path}:{line}" if line else path)
        if not overall or own.expression == overall or _is_expression(own.expression):
            licenses.append(own)
    if not licenses or (overall and all(own.expression != overall for own in licenses)):
        licenses.append(DeclaredLicense(overall or ""))
    return licenses


def _is_expression(text: str) -> bool:
    """Return whether `text` names licences, unlike prose such as "See LICENSE.txt"."""
    words = text.split()
    return len(words) == 1 or not {"AND", "OR", "WITH"}.isdisjoint(words)
