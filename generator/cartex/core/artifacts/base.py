"""The interface that every kind of artifact implements.

An artifact is a file that Cartex signs, such as a cartridge of skills or a plan. Verifying,
linting, inspecting and comparing all work through this interface, on content that is already in
memory.
"""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import TYPE_CHECKING

from cartex.core.base.findings import Finding
from cartex.core.base.kinds import Kind
from cartex.core.base.limits import Limits
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Identity
from cartex.core.signing.dsse import Signature
from cartex.core.trust.context import Context

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.origin import Provenance
    from cartex.core.artifacts.description import Card, Contents, Fact
    from cartex.core.artifacts.properties import Outcome


class Artifact(ABC):
    """A file that was parsed. Trust nothing in it until `authenticate` returns a signature."""

    kind: Kind

    @property
    @abstractmethod
    def digest(self) -> str:
        """Return the digest that a signature must cover, computed from the content."""

    @property
    @abstractmethod
    def identity(self) -> Identity:
        """Return the publisher, id and version that the artifact gives itself."""

    @property
    @abstractmethod
    def card(self) -> "Card":
        """Return its name, description, licence and other metadata for a listing."""

    @abstractmethod
    def authenticate(self, context: Context) -> Signature | None:
        """Verify and return the signature over the content, or None if it is unsigned.

        Raise `Tampered` if the signature and the content disagree, and `Refused` if the signature
        is malformed.
        """

    @abstractmethod
    def remarks(self, now: datetime) -> list[Finding]:
        """Return what a user should know despite a valid signature, such as unsigned parts."""

    @abstractmethod
    def lint(self) -> list[Finding]:
        """Check the rules for publishing, other than those on signatures and secrets."""

    @abstractmethod
    def scan(self) -> list[Finding]:
        """Scan the content for secrets. It is separate from `lint` because it reads every byte."""

    @abstractmethod
    def facts(self) -> list["Fact"]:
        """Return what a reviewer should see before using it, such as hosts and scripts."""

    @abstractmethod
    def comparable(self) -> dict[str, bytes]:
        """Return the content as named parts, for comparing two versions.

        The parts leave out whatever would change with only a new date, version or signing key.
        """

    @property
    def provenance(self) -> "Provenance | None":
        """Return the signer's record of the git repository that it was republished from, if any."""
        return None

    @property
    def credentials(self) -> list[JsonObject]:
        """Return the levels (signed ratings) that it carries. Its signature doesn't cover them."""
        return []

    def properties(self, limits: Limits) -> dict[str, "Outcome"]:
        """Check a plan's or workflow's properties, as `plan check` does. Other kinds have none."""
        return {}

    def diagram(self) -> str | None:
        """Return an SVG diagram, or None if it has none. Raise `Refused` as `contents` does."""
        return None

    @abstractmethod
    def contents(self) -> "Contents":
        """Describe what it holds. Raise `Refused` if it is too far from its schema for that."""
