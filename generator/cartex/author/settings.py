"""`cartridge.toml` and `capsule.toml`: what a publisher may say of a source. All of it is optional."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from cartex.core.artifacts.cartridge.records import Domain, Impact, PackageUrl, TaskType
from cartex.core.artifacts.discovery import Author
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import (
    Distinct,
    Id,
    Model,
    Positive,
    Publisher,
    Tag,
    Text,
    Uri,
    Version,
)
from cartex.core.reports import Identity
from cartex.system.files import located
from cartex.system.settings import read_toml, refuse_misnamed

Reason = Annotated[str, Field(min_length=10, max_length=1000)]
NameOrAuthor = Annotated[
    Author, BeforeValidator(lambda v: {"name": v} if isinstance(v, str) else v)
]


class SourceSettings(Model):
    """The discovery fields of a source."""

    format: Literal[1] = 1
    publisher: Publisher | None = None
    id: Id | None = None
    version: Version | None = None
    name: Text | None = None
    description: Text | None = None
    license: Text | None = None
    authors: list[NameOrAuthor] = []
    tags: Distinct[Tag] = []
    homepage: Uri | None = None
    deprecated: Reason | None = None
    """Why this version is deprecated. `add` records it in the registry; it is not signed."""

    @classmethod
    def load(cls, path: Path) -> Self:
        refuse_misnamed(path)
        if not path.is_file():
            return cls()
        values = read_toml(path)
        with located(path):
            return cls.read(values)

    @property
    def identity(self) -> Identity:
        return Identity(self.publisher, self.id, self.version)

    def card(self) -> JsonObject:
        keys = ("name", "description", "license", "authors", "tags", "homepage")
        return {key: value for key, value in self.to_json().items() if key in keys and value}


class CapsuleSettings(SourceSettings):
    """The `capsule.toml` of a folder of `acs` exports."""

    allow_missing: bool = False
    """Bundle the capsule though some records that it names are absent."""


class CapabilitySetting(Model):
    task_type: TaskType
    domain: Domain
    stack: list[PackageUrl] = []


class MemorySetting(Model):
    id: Text | None = None
    title: Text
    summary: Text
    tags: list[str] = []
    impact: Impact = "neutral"


class HarnessSettings(Model):
    min_context_tokens: Positive = 1
    structured_output: bool = False
    reads: list[str] = []
    """Paths that the host must let it read."""
    writes: list[str] = []
    hosts: list[str] = []
    """Hosts that it must be able to reach."""


class LoopSettings(Model):
    max_turns: Positive = 50
    """ACX demands a ceiling."""
    retrieval: Literal["just_in_time", "preload", "hybrid"] = "just_in_time"
    verify: list[Text] = []
    """Commands that must pass before the work counts as done."""
    pass_intent: Text | None = None


class WaiverSetting(Model):
    id: Text
    reason: str = ""


class CartridgeSettings(SourceSettings):
    """The optional `cartridge.toml` of a folder that `cartex pack` takes."""

    role: str = ""
    provider: str = ""
    model: str = ""
    knowledge: list[Text] = []
    """Files, folders or globs, relative to this file."""
    capabilities: list[CapabilitySetting] = []
    memory: list[MemorySetting] = []
    harness: HarnessSettings = Field(default_factory=HarnessSettings)
    loop: LoopSettings = Field(default_factory=LoopSettings)
    waivers: list[WaiverSetting] = []

    def over(
        self, defaults: "CartridgeSettings", *, without: tuple[str, ...] = ()
    ) -> "CartridgeSettings":
        """These settings, and those of `defaults` where these are silent."""
        given: dict[str, Any] = {
            key: getattr(source, key)
            for source, skipped in ((defaults, without), (self, ()))
            for key in source.model_fields_set.difference(skipped)
        }
        return CartridgeSettings.model_construct(**given)
