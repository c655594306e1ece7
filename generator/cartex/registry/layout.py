"""Open a registry folder: read its settings and keys, and find the files of its releases.

A registry is the operator's folder from which an Exchange, a static site of signed artifacts, is
built. This module only reads from it.
"""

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
from cartex.core.policy.evaluator import Policies
from cartex.core.signing.keys import PublicKey
from cartex.core.signing.rotation import Rotation, of_exchange
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.registry.keyring import KEYS_FILE, ROTATIONS, TRUST_FILE, Keyring
from cartex.registry.levels import LEVELS, LevelStore
from cartex.registry.oci_names import SINGLE_REPOSITORY_HOSTS
from cartex.system.context import device_context
from cartex.system.files import TEMPORARY, files_under, located, read_input
from cartex.system.policies import load_own_policies, load_policies
from cartex.system.settings import read_toml, refuse_misnamed

CONFIG_FILE = "cartex.toml"
SOURCES = "sources"
TEMPLATES = "templates"
UPSTREAMS, UPSTREAMS_FILE = "upstreams", "cartex-upstreams.toml"
_OWN_NAMES = (
    *(CONFIG_FILE, SOURCES, TEMPLATES, TRUST_FILE, KEYS_FILE, ROTATIONS, LEVELS),
    *(UPSTREAMS_FILE, "status.json", "cartex-status.json"),
    *(kind.folder for kind in KINDS.values()),
)


Colour = Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]


class Config(Model):
    """A registry's optional `cartex.toml`."""

    format: Literal[1] = 1
    id: Text | None = None
    """The Exchange's permanent identity, which outlasts a change of name, address or key."""
    name: Text = "Cartex Exchange"
    description: str = "Signed skills, context and workflows for agents."
    url: (
        Annotated[str, Field(pattern=r"^https?://[A-Za-z0-9._:-]+(/[A-Za-z0-9._~%/-]*)?$")] | None
    ) = None
    """Where the built Exchange will be served."""
    static_host: (
        Literal["github-pages", "gitlab-pages", "cloudflare-pages", "netlify", "other"] | None
    ) = None
    """The service that serves it. `build` warns of its limits. By default `url` decides."""
    oci: Annotated[str, Field(pattern=r"^(oci://)?[A-Za-z0-9._:-]+/[a-z0-9._/-]+$")] | None = None
    """The OCI registry to which the Exchange is pushed, as HOST/PREFIX."""
    oci_single_repository: bool = False
    """Whether it is pushed with `--single-repository`. Docker Hub, ECR and GitLab.com always are."""
    site: bool = True
    """If false, the Exchange has no pages, and serves only `cartex` and other clients."""
    logo: Text | None = None
    """The path in the registry of an image to show on the pages."""
    colour: Colour | None = None
    """The colour of links and buttons on a light page."""
    colour_dark: Colour | None = None
    """The colour of links and buttons on a dark page. The default is a lighter `colour`."""
    publisher: Namespace | None = None
    """The name under which sources are signed, unless they name another publisher."""
    recovery_key: Text | None = None
    """A public key's file in the registry. That key alone can hand the Exchange to a new one."""
    skills_index: bool = True
    """Also publish for `npx skills add`, Claude Code and Codex, which check no signature."""
    level_issuers: list[Namespace] = []
    """The publishers whose accepted keys may issue levels."""
    source_publishers: list[Namespace] = []
    """The other publishers that a source in a pull request may name. `gate` refuses the rest."""
    allow_failing: bool | list[str] = False
    """Publish plans and workflows that fail a property: all, or these PUBLISHER/ID[@VERSION]."""

    @property
    def uses_single_repository(self) -> bool:
        """Whether every release is pushed to the one OCI repository that `oci` names."""
        host = (self.oci or "").removeprefix("oci://").partition("/")[0].lower()
        return self.oci_single_repository or bool(SINGLE_REPOSITORY_HOSTS.fullmatch(host))

    def allows_failing(self, coordinate: Coordinate) -> bool:
        """Return whether this release may be published although it fails a property check."""
        if isinstance(self.allow_failing, bool):
            return self.allow_failing
        return not {str(coordinate), coordinate.owner}.isdisjoint(self.allow_failing)


class Registry:
    """A registry folder. Its settings, keys and levels are read once, when first used."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def is_started(self) -> bool:
        """Return whether the folder has any of a registry's files or folders."""
        return any((self.root / name).exists() for name in _OWN_NAMES)

    def require_existing(self) -> None:
        """Raise `Unreachable` if the folder doesn't exist, or holds only something else."""
        if not self.root.is_dir() or (not self.is_started() and any(self.root.glob("[!.]*"))):
            refuse_misnamed(self.root / CONFIG_FILE)
            raise Unreachable(f"There is no registry at {self.root}. `cartex init` makes one.")

    @cached_property
    def config(self) -> Config:
        """Return the settings in `cartex.toml`, or the defaults if there is no such file."""
        path = self.root / CONFIG_FILE
        refuse_misnamed(path)
        values = read_toml(path) if path.exists() else {}
        with located(path):
            return Config.read(values)

    @cached_property
    def keyring(self) -> Keyring:
        """Return the keys that the registry accepts for its publishers."""
        return Keyring(self.root)

    @cached_property
    def context(self) -> Context:
        """Return a context for verifying artifacts against the registry's keys and issuers."""
        issuers, status_lists = frozenset(self.config.level_issuers), self.levels.status_lists
        keys = self.keyring.resolved
        policy = TrustPolicy(
            keys.registry, issuers=issuers, status_lists=status_lists, unconfirmed=keys.unconfirmed
        )
        return device_context(policy)

    @cached_property
    def policies(self) -> Policies:
        """Return the policies that its releases must pass: its own, the user's and the system's."""
        return load_policies(self.root)

    @cached_property
    def own_policies(self) -> Policies:
        """Return those of `policies` that belong to the registry, which its pages may describe."""
        return load_own_policies(self.root)

    @cached_property
    def levels(self) -> LevelStore:
        """Return the level credentials (ratings of cartridges) and their status lists."""
        return LevelStore.load(self.root)

    def recovery_key(self) -> PublicKey | None:
        """Read the public key that alone may hand the Exchange to a new key, if one is set."""
        if self.config.recovery_key is None:
            return None
        with located(path := self.root / self.config.recovery_key):
            return PublicKey.from_text(decode(read_input(path)))

    def handovers(self) -> list[Rotation]:
        """Return the signed statements that pass this Exchange to a new key, oldest first."""
        subject = of_exchange(self.config.id or "")
        rotations = self.keyring.rotations.values()
        handovers = (rotation for rotation in rotations if rotation.subject == subject)
        return sorted(handovers, key=lambda rotation: datetime.fromisoformat(rotation.signed_at))

    def path_of(self, coordinate: Coordinate) -> Path:
        """Return the path at which the release belongs, whether or not it exists."""
        return self.root / coordinate.registry_path

    def artifact_paths(self) -> Iterator[str]:
        """Yield the relative path of each file in the kinds' folders that could be an artifact.

        Links and misplaced files are included, so that the caller can refuse them.
        """
        for kind in KINDS.values():
            folder = self.root / kind.folder
            if folder.is_symlink():
                yield kind.folder
            elif folder.is_dir():
                for path in sorted(files_under(folder)):
                    name = path.rpartition("/")[2].lower()
                    could_be_artifact = (
                        name.endswith((".acx", ".json")) or (folder / path).is_symlink()
                    )
                    if could_be_artifact and not name.startswith((TEMPORARY, "._")):
                        yield f"{kind.folder}/{path}"

    def versions(self, coordinate: Coordinate) -> list[str]:
        """Return the versions that have a file under the same kind, publisher and id, unsorted."""
        kind = KINDS[coordinate.kind]
        folder = self.root / kind.folder / coordinate.publisher / coordinate.id
        if kind is CARTRIDGE:
            return [path.parent.name for path in folder.glob("*/cartridge.acx")]
        return [path.name.removesuffix(kind.suffix) for path in folder.glob(f"*{kind.suffix}")]
