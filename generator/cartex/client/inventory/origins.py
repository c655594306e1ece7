"""Read where another installer says that it got a skill.

`npx skills` records that in `skills-lock.json`, and `gh skill` in the frontmatter of SKILL.md.
Either may have come with a checkout, so an origin is only shown: nothing is fetched from it. This
module reads those files, and writes nothing.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cartex.core.artifacts.cartridge.frontmatter import SkillText, as_text, read_skill_text
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import CartexError, Finding, warning
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.system.files import read_input

_LOGIN = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True, slots=True)
class RecordedOrigin:
    """Where an installer says that a skill came from. The field names are keys of `adopt --json`."""

    installer: str
    source: str
    """A URL or a local path, without any login."""
    ref: str | None = None
    path: str | None = None
    """The skill's path in the repository."""

    def __str__(self) -> str:
        details = ", ".join(filter(None, (self.path, self.ref)))
        return f"{self.source} ({details})" if details else self.source


class Origins:
    """The origins of the skills of the project at `root`, or of the user's if that is None."""

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self.warnings: list[Finding] = []
        """Why the record of `npx skills` could not be read, if it could not."""

    def of(self, skill_folder: Path) -> RecordedOrigin | None:
        """Return a skill's origin, if an installer recorded one."""
        text = read_instructions(skill_folder)
        metadata = text.field("metadata") if text else None
        if isinstance(metadata, dict):
            keys = ("github-repo", "local-path")
            if source := _first(metadata, *keys):
                ref = _first(metadata, "github-pinned", "github-ref")
                return RecordedOrigin("gh skill", source, ref, _first(metadata, "github-path"))
        entry = self._skills_lock.get(skill_folder.name) or (
            text and self._skills_lock.get(text.text("name"))
        )
        if not isinstance(entry, dict):
            return None
        source = _first(entry, "sourceBaseUrl", "sourceUrl", "source")
        if source and entry.get("sourceType") == "github" and ":" not in source:
            source = f"https://github.com/{source}"
        ref, path = _first(entry, "ref"), _first(entry, "skillPath")
        return RecordedOrigin("npx skills", source, ref, path) if source else None

    @cached_property
    def _skills_lock(self) -> JsonObject:
        if self._root:
            path = self._root / "skills-lock.json"
        elif state := os.environ.get("XDG_STATE_HOME"):
            path = Path(state, "skills/.skill-lock.json")
        else:
            path = Path.home() / ".agents/.skill-lock.json"
        if not path.is_file():
            return {}
        try:
            return jsontext.require_object(jsontext.parse_object(read_input(path)).get("skills"))
        except CartexError as problem:
            self.warnings.append(warning("unreadable", f"No origin was read: {problem}", str(path)))
            return {}


def read_instructions(skill_folder: Path) -> SkillText | None:
    """Return a skill's parsed SKILL.md, or None if it has none that can be read."""
    with suppress(CartexError, OSError):
        if (skill_folder / SKILL_FILE).is_file():
            return read_skill_text(read_input(skill_folder / SKILL_FILE))
    return None


def differs_only_by_origin(installed: SkillText, signed: SkillText) -> bool:
    """Return whether `gh skill` could have made one SKILL.md of the other by recording its origin."""

    def essence(text: SkillText) -> object:
        metadata = text.fields.get("metadata") or {}
        if isinstance(metadata, dict):
            own = ("github-", "local-path")
            metadata = {key: value for key, value in metadata.items() if not key.startswith(own)}
        return text.fields | {"metadata": metadata}, text.body.strip("\r\n")

    return essence(installed) == essence(signed)


def _first(values: JsonObject, *keys: str) -> str | None:
    texts = (as_text(values[key]) for key in keys if isinstance(values.get(key), str))
    return next((_LOGIN.sub("", text) for text in texts if text), None)
