"""Read `cartridge.toml` and `capsule.toml`, in which a publisher describes a source folder.

Both files are optional, and so is every top-level key. This module defines their keys and reads the
files. It writes nothing.
"""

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
    """The keys that both files have, which name and describe the artifact."""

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
        """Return the settings in the file at `path`, or the defaults if there is no such file.

        Raise `Refused` if the file is invalid, or if a file has nearly that name and would be
        missed.
        """
        refuse_misnamed(path)
        if not path.is_file():
            return cls()
        values = read_toml(path)
        with located(path):
            return cls.read(values)

    @property
    def identity(self) -> Identity:
        """Return the publisher, id and version. Each is None if it is not set."""
        return Identity(self.publisher, self.id, self.version)

    def card(self) -> JsonObject:
        """Return the descriptive keys that are set, which a catalog shows, as JSON."""
        keys = ("name", "description", "license", "authors", "tags", "homepage")
        return {key: value for key, value in self.to_json().items() if key in keys and value}


class CapsuleSettings(SourceSettings):
    """The optional `capsule.toml` of a folder of records exported by `acs`, the OACS tool."""

    allow_missing: bool = False
    """Bundle the capsule though some records that it names are absent."""


class CapabilitySetting(Model):
    """A kind of task that the publisher says the agent can do."""

    task_type: TaskType
    domain: Domain
    stack: list[PackageUrl] = []


class MemorySetting(Model):
    """Something that the agent has learned, to be signed as part of the cartridge."""

    id: Text | None = None
    title: Text
    summary: Text
    tags: list[str] = []
    impact: Impact = "neutral"


class HarnessSettings(Model):
    """What the agent needs from the program that runs it, which ACX calls the harness."""

    min_context_tokens: Positive = 1
    structured_output: bool = False
    reads: list[str] = []
    """The paths that the agent must be allowed to read."""
    writes: list[str] = []
    """The paths that the agent must be allowed to write."""
    hosts: list[str] = []
    """The network hosts that the agent must be able to reach."""


class LoopSettings(Model):
    """How the agent's work loop gets its context, checks its work and stops."""

    max_turns: Positive = 50
    """The most turns that the agent may take. ACX requires a limit."""
    retrieval: Literal["just_in_time", "preload", "hybrid"] = "just_in_time"
    verify: list[Text] = []
    """Commands that must pass before the work counts as done."""
    pass_intent: Text | None = None


class WaiverSetting(Model):
    """A suspected secret that the publisher accepts as harmless, by the id that `pack` prints."""

    id: Text
    reason: str = ""


class CartridgeSettings(SourceSettings):
    """The optional `cartridge.toml` of a folder that `cartex pack` takes."""

    role: str = ""
    provider: str = ""
    model: str = ""
    knowledge: list[Text] = []
    """Documents to pack beside the skills: files, folders or globs, relative to cartridge.toml."""
    capabilities: list[CapabilitySetting] = []
    memory: list[MemorySetting] = []
    harness: HarnessSettings = Field(default_factory=HarnessSettings)
    loop: LoopSettings = Field(default_factory=LoopSettings)
    waivers: list[WaiverSetting] = []

    def with_defaults(
        self, defaults: "CartridgeSettings", *, without: tuple[str, ...] = ()
    ) -> "CartridgeSettings":
        """Return these settings, with each key that is not set taken from `defaults`.

        The keys in `without` are never taken from `defaults`.
        """
        inherited = defaults.model_fields_set.difference(without)
        given: dict[str, Any] = {key: getattr(defaults, key) for key in inherited}
        given |= {key: getattr(self, key) for key in self.model_fields_set}
        return CartridgeSettings.model_construct(**given)
