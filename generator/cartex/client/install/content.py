"""Turn a verified cartridge, or a folder from git, into the files to install. It does no I/O.

The code that writes to skills folders knows only `InstallContent`, and nothing about cartridges.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from cartex.client.install.comparison import mixed_text_digest
from cartex.client.install.loading import folder_loading_warnings, folder_names, loading_warnings
from cartex.client.install.receipts import (
    UNSIGNED,
    InstalledFile,
    Receipt,
    ReleasePin,
    SignedReceipts,
)
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.skills import Skill, SkillFile, name_clashes
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, Refused, error, refuse_errors
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import PORTABLE_SEGMENT
from cartex.core.policy.subject import Subject
from cartex.core.verify import Verified
from cartex.system import windows

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.origin import Origin
    from cartex.core.review.folder import PlainFolder


@dataclass(frozen=True, slots=True)
class InstallContent:
    """The checked files of one release, whose names are safe to write under a skills folder."""

    pin: ReleasePin
    signed: SignedReceipts
    readers: Mapping[str, Callable[[], bytes]]
    """For each SKILL/PATH, a function that returns the file's bytes."""
    warnings: list[Finding]
    """A warning for each skill that a host may not load, with its folder's name as the place."""
    subject: Subject
    """The release as a policy sees it, without its source."""
    skills: list[str]
    """The names of its skills."""
    is_plugin: bool = False
    """Whether it is a plugin, which is installed as one folder, as a single skill is."""
    upstream: Callable[[], "Origin | None"] = lambda: None
    """Returns the commit that its signer republished it from. Raises `Refused` if that is invalid."""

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
    of_skills = {name: _receipt(pin, skill.files) for name, skill in by_folder.items()}
    # The first release knew no plugins, and installed their skills like any others.
    earlier = {s.name: _without_lf_digests(of_skills[name]) for name, s in by_folder.items()}
    warnings = [item for name, skill in by_folder.items() for item in loading_warnings(skill, name)]
    plugin = verified.artifact.plugin
    folders = {plugin.name: plugin.files} if plugin else {n: s.files for n, s in by_folder.items()}
    current = {plugin.name: _receipt(pin, plugin.files)} if plugin else of_skills
    readers = {f"{name}/{file.path}": file.read for name in folders for file in folders[name]}
    refuse_errors(windows.unwritable(readers))
    return InstallContent(
        pin,
        SignedReceipts(current=current).model_copy(
            update={"first_release": None if earlier == current else earlier}
        ),
        readers,
        warnings,
        Subject.of_verified(verified, source=None),
        list(by_folder),
        is_plugin=plugin is not None,
        upstream=partial(_upstream, verified),
    )


def _upstream(verified: Verified) -> "Origin | None":
    provenance = verified.artifact.provenance
    return provenance.origin if provenance else None


def unsigned_content(
    folder: "PlainFolder", identifier: str, commit: str, *, is_plugin: bool, license: str | None
) -> InstallContent:
    """Return what installing a folder from a commit writes. Its paths must already be checked.

    Its digest covers the folder's name, and each file's path, content and executable bit.
    """
    files = {path: _installed_file(*file) for path, file in sorted(folder.files.items())}
    listed = [[path, file.digest, file.executable] for path, file in files.items()]
    digest = digest_of(jsontext.compact([folder.name, listed]))
    pin = ReleasePin(UNSIGNED, identifier, commit, digest, None)
    readers = {f"{folder.name}/{p}": partial(bytes, file.data) for p, file in folder.files.items()}
    refuse_errors(windows.unwritable(readers))
    skills = [path.split("/")[-2] for path, _ in folder.skill_files()]
    return InstallContent(
        pin,
        SignedReceipts(current={folder.name: Receipt(**pin._asdict(), files=files)}),
        readers,
        [] if is_plugin else folder_loading_warnings(folder),
        Subject.of_folder(folder, source=None, license=license),
        skills if is_plugin else [folder.name],
        is_plugin,
    )


def _receipt(pin: ReleasePin, members: list[SkillFile]) -> Receipt:
    files = {file.path: _installed_file(file.read(), file.executable) for file in members}
    return Receipt(**pin._asdict(), files=files)


def _installed_file(data: bytes, executable: bool) -> InstalledFile:
    digests = {"digest": digest_of(data), "lfDigest": mixed_text_digest(data)}
    return InstalledFile.read(digests | {"executable": executable})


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
