"""Read and extend `cartex-upstreams.toml`, the operator's list of repositories to republish."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cartex.core.base.findings import UsageError
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted
from cartex.core.parsing.models import Model, Text
from cartex.core.parsing.text import decode
from cartex.registry.layout import UPSTREAMS_FILE
from cartex.system.files import located, read_input, write_file
from cartex.system.git_remote import check_location, without_login
from cartex.system.settings import read_toml, refuse_misnamed

_NAME = r"^[a-z0-9]+(-[a-z0-9]+)*$"
_MAX_NAME_LENGTH = 32
_HEADER = """\
# The git repositories that this registry republishes. After an edit, run `cartex upstream sync`.
format = 1
"""


class Upstream(Model):
    """One repository, and what to take from it."""

    url: Text
    ref: str | None = None
    """A branch, a tag or a commit's full hash. The default is the repository's default branch."""
    include: list[Text] = []
    exclude: list[Text] = []
    waivers: list[Text] = []
    """The ids of suspected secrets that the operator accepts as harmless."""
    certificate: Text | None = None
    """Root certificates in PEM. With them, each folder needs an OpenSSF model signature."""

    @model_validator(mode="after")
    def _check_location(self) -> Self:
        try:
            check_location(self.url, self.ref)
        except UsageError as problem:
            raise ValueError(str(problem).rstrip(".")) from None
        if without_login(self.url) != self.url:
            raise ValueError(
                "the URL is published, so it can't hold a login. Use a git credential helper"
            )
        return self

    def selects(self, path: str) -> bool:
        """Return whether the folder at `path`, which is "." for the root, is to be republished."""
        is_included = not self.include or _matches(path, self.include)
        return is_included and not _matches(path, self.exclude)


class UpstreamList(Model):
    """The whole file."""

    format: Literal[1] = 1
    upstreams: dict[
        Annotated[str, Field(pattern=_NAME, max_length=_MAX_NAME_LENGTH)], Upstream
    ] = {}


def _matches(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern matches the folder, or a folder that holds it."""
    folders = (path, *map(str, PurePosixPath(path).parents[:-1]))
    globs = [pattern.removeprefix("./").strip("/") or "." for pattern in patterns]
    globs += [glob.replace("**/", "").removesuffix("/**") for glob in globs]
    return any(fnmatchcase(folder, glob) for folder in folders for glob in globs)


def require_upstream_name(name: str) -> None:
    """Raise `UsageError` unless `name` can be the name of an upstream."""
    if not re.fullmatch(_NAME, name) or len(name) > _MAX_NAME_LENGTH:
        raise UsageError(
            f"{quoted(name)} can't name an upstream. Use lowercase words joined by hyphens, "
            f"of up to {_MAX_NAME_LENGTH} characters in all."
        )


def read_upstreams(registry_root: Path) -> dict[str, Upstream]:
    """Return the registry's upstreams by name. Raise `Refused` if the list is invalid."""
    path = registry_root / UPSTREAMS_FILE
    refuse_misnamed(path)
    if not path.exists():
        return {}
    values = read_toml(path)
    with located(path):
        upstreams = UpstreamList.read(values).upstreams
        LIMITS.enforce("upstreams", len(upstreams), "The number of upstreams")
    return upstreams


def record_upstream(registry_root: Path, name: str, upstream: Upstream) -> None:
    """Add an upstream to the list, and keep the operator's comments."""
    import tomlkit  # A build reads the list, and shouldn't wait for this import.

    path = registry_root / UPSTREAMS_FILE
    text = decode(read_input(path), may_be_empty=True) if path.exists() else ""
    text = text if text.strip() else _HEADER
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    values = upstream.model_dump(exclude_defaults=True)
    if upstream.certificate:
        values["certificate"] = tomlkit.string(upstream.certificate, multiline=True)
    document.setdefault("upstreams", tomlkit.table(is_super_table=True))[name] = values
    LIMITS.enforce("upstreams", len(document["upstreams"]), "The number of upstreams", str(path))
    write_file(path, tomlkit.dumps(document).encode())
