"""What a build remembers for the next one into the same folder, sealed to that output's root."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cartex.core.exchange.merkle import Entry
from cartex.core.signing.keys import Signer
from cartex.registry.layout import Config
from cartex.system.sealed import SealedCache


class Done(NamedTuple):
    """What one job gave."""

    value: Any
    files: dict[str, Entry]


@dataclass
class Remembered:
    releases: dict[str, tuple[object, bytes]] = field(default_factory=dict)
    """By registry path: the file's `fingerprint`, and its pickled `Prepared`."""
    jobs: dict[bytes, Done] = field(default_factory=dict)
    other_files: dict[str, Entry] = field(default_factory=dict)
    """Those of the output that no remembered job wrote."""
    marks: dict[str, int] = field(default_factory=dict)
    """What the output's files looked like from outside, when they were known to be right."""


class Cache(SealedCache[Remembered]):
    def __init__(self, out: Path, config: Config, signer: Signer) -> None:
        super().__init__("builds", out, signer, config.model_dump_json().encode())
