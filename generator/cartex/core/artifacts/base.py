"""What every kind of artifact can do."""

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
    from cartex.core.artifacts.description import Card, Contents, Fact
    from cartex.core.artifacts.properties import Outcome


class Artifact(ABC):
    """A file that could be parsed. Until `authenticate` returns a signature, it is all claims."""

    kind: Kind

    @property
    @abstractmethod
    def digest(self) -> str:
        """The digest that a signature must be for, computed from the content."""

    @property
    @abstractmethod
    def identity(self) -> Identity: ...

    @property
    @abstractmethod
    def card(self) -> "Card": ...

    @abstractmethod
    def authenticate(self, context: Context) -> Signature | None:
        """The signature that covers all the content, or None if there isn't one.

        Raises `Tampered` if signature and content disagree, and `Refused` if it is malformed.
        """

    @abstractmethod
    def remarks(self, now: datetime) -> list[Finding]:
        """What a reader should know though the signature holds, such as unsigned parts."""

    @abstractmethod
    def lint(self) -> list[Finding]:
        """Whether it is fit to publish, the signature aside."""

    @abstractmethod
    def scan(self) -> list[Finding]:
        """The secrets in it. Apart from `lint`, because it reads every byte."""

    @abstractmethod
    def facts(self) -> list["Fact"]:
        """What a reviewer must see before using it."""

    @abstractmethod
    def comparable(self) -> dict[str, bytes]:
        """Its content as named parts, less what the date, version or key alone would change."""

    @property
    def credentials(self) -> list[JsonObject]:
        """The level credentials that it carries, outside its signature."""
        return []

    def properties(self, limits: Limits) -> dict[str, "Outcome"]:
        """What `plan check` decides, for the kinds that can be run."""
        return {}

    def diagram(self) -> str | None:
        """SVG, for the kinds that have a shape. Raises `Refused` as `contents` does."""
        return None

    @abstractmethod
    def contents(self) -> "Contents":
        """Raises `Refused` if it is too far from its schema to describe."""
