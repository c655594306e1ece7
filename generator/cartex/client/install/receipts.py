"""Define receipts, which list the files of an installed skill. This module does no I/O.

A receipt that was read from a skills folder is only a claim: `evidence` finds the true one.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.parsing.models import CamelModel, Digest, KeyId

UNSIGNED = "unsigned"
"""What stands in place of a publisher for unsigned content. A real publisher's name has a dot."""


class ReleasePin(NamedTuple):
    """The name, content and key of one release, as a receipt or a lock entry states them."""

    publisher: str
    id: str
    version: str
    """For unsigned content, this is the hash of its commit."""
    digest: str
    keyid: str | None
    """The signer's key, or None for unsigned content from a git repository."""

    @property
    def owner(self) -> str:
        """The cartridge's name without a version, as PUBLISHER/ID."""
        return f"{self.publisher}/{self.id}"

    @property
    def coordinate(self) -> Coordinate:
        """The full name of the release, with its version."""
        return Coordinate(CARTRIDGE.name, self.publisher, self.id, self.version)

    def __str__(self) -> str:
        return f"{self.owner}@{self.version if self.keyid else self.version[:12]}"


class InstalledFile(CamelModel):
    """The digest and executable bit that a file had when it was installed."""

    digest: Digest
    executable: bool = False
    lf_digest: Digest | None = None
    """For text with both kinds of line ending, its digest once they are all LF, as git makes them."""


class Receipt(CamelModel):
    """The files of one installed skill, and the release of the cartridge that it came from."""

    publisher: str
    id: str
    version: str
    digest: Digest
    keyid: KeyId | None = None
    files: dict[str, InstalledFile]

    @property
    def pin(self) -> ReleasePin:
        """The release that the skill came from."""
        return ReleasePin(self.publisher, self.id, self.version, self.digest, self.keyid)

    @property
    def owner(self) -> str:
        """The PUBLISHER/ID of the cartridge that the skill came from."""
        return self.pin.owner


class Receipts(CamelModel):
    """The content of `.cartex/installed.json` in a skills folder: a receipt for each skill, by name."""

    schema_version: Literal["cartex.installed/1"] = "cartex.installed/1"
    skills: dict[str, Receipt] = {}


class SignedReceipts(CamelModel):
    """The receipts that a release's signed content gives, by the name of each skill's folder."""

    schema_version: Literal["cartex.signed-receipts/1"] = "cartex.signed-receipts/1"
    current: dict[str, Receipt]
    first_release: dict[str, Receipt] | None = None
    """What Cartex's first release wrote, if that differs: only ASCII names, and no `lf_digest`."""

    def matching(self, claims: Mapping[str, Receipt]) -> dict[str, Receipt]:
        """Return the receipts in the form in which a skills folder with these claims has them."""
        earlier = self.first_release or {}
        if any(claims.get(name) == old != self.current.get(name) for name, old in earlier.items()):
            return earlier
        return self.current
