"""Read and write `sources.json`, the file in the user's config folder that records trusted keys.

It lists the sources, which are the Exchanges that this device has used, each with the key that is
pinned for it. It also lists the keys that each publisher has been seen to sign with.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from cartex.client.sources.locations import Connection, normalize_location
from cartex.core.exchange.anchor import Anchor
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, KeyId
from cartex.system.files import read_as, write_file
from cartex.system.folders import config_folder, locked


class PinnedSource(CamelModel):
    """An Exchange that this device has used, with its key and the newest build seen of it."""

    name: str | None = None
    """The name from `cartex source add`. A location that was only given with --from has none."""
    connection: Connection = Connection()
    anchor: Anchor


class Device(CamelModel):
    """The content of `sources.json` in the user's config folder."""

    model_config = ConfigDict(frozen=False)

    schema_version: Literal["cartex.sources/1"] = "cartex.sources/1"
    sources: dict[str, PinnedSource] = {}
    """The sources, by their normalized locations."""
    publishers: dict[str, list[KeyId]] = {}
    """The keys that each publisher has been seen to use."""

    @classmethod
    def load(cls) -> "Device":
        """Read the file, or return an empty state if it does not exist."""
        return read_as(cls, _path()) if _path().exists() else cls()

    @classmethod
    @contextmanager
    def editing(cls) -> Iterator["Device"]:
        """Load the state under a lock, and save any changes if the block ends without an error."""
        config_folder().mkdir(parents=True, exist_ok=True)
        with locked(config_folder()):
            device = cls.load()
            before = device.to_json()
            yield device
            if device.to_json() != before:
                write_file(_path(), jsontext.pretty(device.to_json()))

    @property
    def named(self) -> dict[str, str]:
        """The location of each source that has a name, by that name."""
        return {source.name: location for location, source in self.sources.items() if source.name}

    def locate(self, name_or_location: str) -> str:
        """Return the normalized location that a source's name, a path or an address stands for.

        If a source and a folder have the same name, the source is meant. `./NAME` is the folder.
        """
        return self.named.get(name_or_location) or normalize_location(name_or_location)


def _path() -> Path:
    return config_folder() / "sources.json"
