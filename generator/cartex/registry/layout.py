"""Where things are in a registry folder."""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Unreachable
from cartex.core.base.kinds import CARTRIDGE, KINDS
from cartex.core.parsing.models import Model, Namespace, Text
from cartex.core.parsing.text import decode
from cartex.core.signing.keys import PublicKey
from cartex.core.signing.rotation import Rotation, of_exchange
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.registry.keyring import Keyring
from cartex.registry.levels import Levels
from cartex.system.context import device_context
from cartex.system.files import TEMPORARY, files_under, located, read_input
from cartex.system.settings import read_toml, refuse_misnamed

CONFIG_FILE = "cartex.toml"
SOURCES = "sources"
TEMPLATES = "templates"


Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]


class Config(Model):
    """A registry's optional `cartex.toml`."""

    format: Literal[1] = 1
    id: Text | None = None
    """Names the Exchange for good, whatever becomes of its name, address or key."""
    name: Text = "Cartex Exchange"
    description: str = "Signed skills, context and workflows for agents."
    url: (
        Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9._:-]+(/[A-Za-z0-9._~%/-]*)?$")] | None
    ) = None
    """Where the built Exchange will be served."""
    oci: Annotated[str, Field(pattern=r"^(oci://)?[A-Za-z0-9._:-]+/[a-z0-9._/-]+$")] | None = None
    """Where it is pushed, as HOST/PREFIX."""
    site: bool = True
    """Without it, the Exchange has no pages, and serves only `cartex` and other clients."""
    logo: Text | None = None
    """An image in the registry."""
    colour: Colour | None = None
    """For links and buttons on a light page."""
    colour_dark: Colour | None = None
    """The same on a dark page. By default, a lighter `colour`."""
    publisher: Namespace | None = None
    """Whom sources are signed as, unless they say otherwise."""
    recovery_key: Text | None = None
    """A public key's file in the registry. That key alone can hand the Exchange to a new one."""
    skills_index: bool = True
    """Also publish each skill for `npx skills add`, which checks no signature."""
    level_issuers: list[Namespace] = []
    """The publishers whose accepted keys may issue levels."""
    source_publishers: list[Namespace] = []
    """Whom else a proposed source may name. `gate` refuses any other."""
    allow_failing: bool | list[str] = False
    """Publish plans and workflows that fail a property: all, or these PUBLISHER/ID[@VERSION]."""

    def allows_failing(self, at: Coordinate) -> bool:
        if isinstance(self.allow_failing, bool):
            return self.allow_failing
        return not {str(at), at.owner}.isdisjoint(self.allow_failing)


class Registry:
    def __init__(self, root: Path) -> None:
        self.root = root

    def require_existing(self) -> None:
        if not self.root.is_dir():
            raise Unreachable(f"There is no registry at {self.root}. `cartex init` makes one.")

    @cached_property
    def config(self) -> Config:
        path = self.root / CONFIG_FILE
        refuse_misnamed(path)
        values = read_toml(path) if path.exists() else {}
        with located(path):
            return Config.read(values)

    @cached_property
    def keyring(self) -> Keyring:
        return Keyring(self.root)

    @cached_property
    def context(self) -> Context:
        """Verification under the registry's own keys."""
        issuers, lists = frozenset(self.config.level_issuers), self.levels.status_lists
        return device_context(
            TrustPolicy(self.keyring.registry, issuers=issuers, status_lists=lists)
        )

    @cached_property
    def levels(self) -> Levels:
        return Levels.load(self.root)

    def recovery_key(self) -> PublicKey | None:
        if self.config.recovery_key is None:
            return None
        with located(path := self.root / self.config.recovery_key):
            return PublicKey.from_pem(decode(read_input(path)))

    def handovers(self) -> list[Rotation]:
        """Oldest first."""
        subject = of_exchange(self.config.id or "")
        found = (r for r in self.keyring.rotations.values() if r.subject == subject)
        return sorted(found, key=lambda rotation: datetime.fromisoformat(rotation.signed_at))

    def path_of(self, at: Coordinate) -> Path:
        return self.root / at.registry_path

    def artifact_paths(self) -> Iterator[str]:
        """Everything in the kinds' folders that is, or might pass for, an artifact."""
        for kind in KINDS.values():
            folder = self.root / kind.folder
            if folder.is_symlink():
                yield kind.folder
            elif folder.is_dir():
                for path in sorted(files_under(folder)):
                    name = path.rpartition("/")[2].lower()
                    is_suspect = name.endswith((".acx", ".json")) or (folder / path).is_symlink()
                    if is_suspect and not name.startswith((TEMPORARY, "._")):
                        yield f"{kind.folder}/{path}"

    def versions(self, at: Coordinate) -> list[str]:
        """The versions on file under the same kind, publisher and id."""
        kind = KINDS[at.kind]
        folder = self.root / kind.folder / at.publisher / at.id
        if kind is CARTRIDGE:
            return [path.parent.name for path in folder.glob("*/cartridge.acx")]
        return [path.name.removesuffix(kind.suffix) for path in folder.glob(f"*{kind.suffix}")]
