"""Turn a verified cartridge into the skills to install. This module does no I/O.

The code that writes to skills folders knows only `InstallContent`, and nothing about cartridges.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from cartex.client.install.comparison import mixed_text_digest
from cartex.client.install.loading import folder_names, loading_warnings
from cartex.client.install.receipts import InstalledFile, Receipt, ReleasePin, SignedReceipts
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
    signed: SignedReceipts
    readers: Mapping[str, Callable[[], bytes]]
    """For each SKILL/PATH, a function that returns the file's bytes."""
    warnings: list[Finding]
    """A warning for each skill that a host may not load, with its folder's name as the place."""

    @property
    def receipts(self) -> dict[str, Receipt]:
        """The files of each skill, by the name of the skill's folder."""
        return self.signed.current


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
    by_folder = dict(zip(folder_names(skills), skills, strict=True))
    current = {name: _receipt(pin, skill) for name, skill in by_folder.items()}
    earlier = {skill.name: _without_lf_digests(current[name]) for name, skill in by_folder.items()}
    return InstallContent(
        pin,
        SignedReceipts(current=current).model_copy(
            update={"first_release": None if earlier == current else earlier}
        ),
        {f"{name}/{f.path}": f.read for name, skill in by_folder.items() for f in skill.files},
        [item for name, skill in by_folder.items() for item in loading_warnings(skill, name)],
    )


def _receipt(pin: ReleasePin, skill: Skill) -> Receipt:
    files = {}
    for file in skill.files:
        data = file.read()
        digests = {"digest": digest_of(data), "lfDigest": mixed_text_digest(data)}
        files[file.path] = InstalledFile.read(digests | {"executable": file.executable})
    return Receipt(**pin._asdict(), files=files)


def _without_lf_digests(receipt: Receipt) -> Receipt:
    mixed = {
        path: file.model_copy(update={"lf_digest": None})
        for path, file in receipt.files.items()
        if file.lf_digest
    }
    return receipt.model_copy(update={"files": receipt.files | mixed})


def _unsafe_name_errors(skills: list[Skill]) -> Iterator[Finding]:
    for skill in skills:
        if not PORTABLE_SEGMENT.fullmatch(skill.name):
            yield error("path-unsafe", "A skill's folder can't have this name.", skill.name)
        yield from windows.unwritable(f"{skill.name}/{file.path}" for file in skill.files)
