"""Turn a verified cartridge into the skills to install. This module does no I/O.

The code that writes to skills folders knows only `InstallContent`, and nothing about cartridges.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from cartex.client.install.receipts import InstalledFile, Receipt, ReleasePin
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.skills import Skill, name_clashes
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, Refused, error, refuse_errors
from cartex.core.parsing.paths import PORTABLE_SEGMENT
from cartex.core.verify import Verified
from cartex.system import windows


@dataclass(frozen=True, slots=True)
class InstallContent:
    """The checked files of one release, whose names are safe to write under a skills folder."""

    pin: ReleasePin
    receipts: dict[str, Receipt]
    """The files of each skill, by the name of the skill's folder."""
    readers: Mapping[str, Callable[[], bytes]]
    """For each SKILL/PATH, a function that returns the file's bytes."""


def content_of(verified: Verified) -> InstallContent:
    """Return what installing a cartridge writes. Raise `Refused` if it can't be written safely."""
    if not isinstance(verified.artifact, Cartridge):
        raise Refused(
            error("not-a-cartridge", f"This is a {verified.report.kind}, not a cartridge.")
        )
    skills, coordinate = verified.artifact.skills, verified.coordinate
    refuse_errors([*name_clashes(skills), *_unsafe_name_errors(skills)])
    pin = ReleasePin(
        coordinate.publisher,
        coordinate.id,
        coordinate.version,
        verified.artifact.digest,
        verified.signature.key.keyid,
    )
    return InstallContent(
        pin,
        {skill.name: Receipt(**pin._asdict(), files=_installed_files(skill)) for skill in skills},
        {f"{skill.name}/{file.path}": file.read for skill in skills for file in skill.files},
    )


def _installed_files(skill: Skill) -> dict[str, InstalledFile]:
    return {
        file.path: InstalledFile(digest=digest_of(file.read()), executable=file.executable)
        for file in skill.files
    }


def _unsafe_name_errors(skills: list[Skill]) -> Iterator[Finding]:
    for skill in skills:
        if not PORTABLE_SEGMENT.fullmatch(skill.name):
            yield error("path-unsafe", "A skill's folder can't have this name.", skill.name)
        yield from windows.unwritable(f"{skill.name}/{file.path}" for file in skill.files)
