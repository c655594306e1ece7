"""What this device remembers: its sources with their pinned keys, and publishers' keys."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from cartex.client.sources.locations import Connection, normal
from cartex.core.exchange.anchor import Anchor
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, KeyId
from cartex.system.files import read_as, write_file
from cartex.system.folders import config_folder, locked


class PinnedSource(CamelModel):
    name: str | None = None
    """None for a location that was only ever given with --from."""
    connection: Connection = Connection()
    anchor: Anchor


class Device(CamelModel):
    """`sources.json` in the user's config folder."""

    model_config = ConfigDict(frozen=False)

    schema_version: Literal["cartex.sources/1"] = "cartex.sources/1"
    sources: dict[str, PinnedSource] = {}
    """By location."""
    publishers: dict[str, list[KeyId]] = {}
    """The keys that each has been seen to use."""

    @classmethod
    def load(cls) -> "Device":
        return read_as(cls, _path()) if _path().exists() else cls()

    @classmethod
    @contextmanager
    def editing(cls) -> Iterator["Device"]:
        config_folder().mkdir(parents=True, exist_ok=True)
        with locked(config_folder()):
            device = cls.load()
            before = device.to_json()
            yield device
            if device.to_json() != before:
                write_file(_path(), jsontext.pretty(device.to_json()))

    @property
    def named(self) -> dict[str, str]:
        """Name -> location."""
        return {source.name: place for place, source in self.sources.items() if source.name}

    def locate(self, given: str) -> str:
        """A source's name wins over a folder's. `./NAME` means the folder."""
        return self.named.get(given) or normal(given)


def _path() -> Path:
    return config_folder() / "sources.json"
