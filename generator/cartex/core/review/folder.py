"""Describe a plain skill or plugin folder, which nobody has packed or signed.

The caller passes the folder's files. This module does no I/O, and runs nothing that it finds.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from cartex.core.artifacts.cartridge.facts import file_facts
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.plugin import MANIFESTS
from cartex.core.artifacts.cartridge.plugin_facts import PluginFile, with_plugin_facts
from cartex.core.artifacts.description import Card, Fact, Section, table
from cartex.core.base.findings import Finding, Refused, error, passes
from cartex.core.base.limits import LIMITS
from cartex.core.parsing import jsontext
from cartex.core.reports import Integrity
from cartex.core.review.facts.text import in_order
from cartex.core.review.inspect import Inspection
from cartex.core.trust.labels import Trust

_PLUGIN_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")


class PlainFile(NamedTuple):
    """A file's content, and whether it has the executable bit."""

    data: bytes
    executable: bool = False


@dataclass(frozen=True)
class PlainFolder:
    """The files of a folder, by their relative paths with forward slashes."""

    name: str
    files: Mapping[str, PlainFile]
    unread: tuple[Finding, ...] = ()
    """A finding for each entry that could not be read, such as a link that leaves the folder."""

    @cached_property
    def facts(self) -> list[Fact]:
        """The facts of every file. Their paths start with the folder's name, as in a cartridge."""
        facts = in_order(
            fact
            for path, file in self.files.items()
            for fact in file_facts(f"{self.name}/{path}", file.data, file.executable)
        )
        if self.files.keys().isdisjoint(MANIFESTS):
            return facts
        files = (PluginFile(path, partial(bytes, file.data)) for path, file in self.files.items())
        return with_plugin_facts(facts, self.name, files, LIMITS)

    @cached_property
    def card(self) -> Card:
        """The metadata in the plugin's manifest, or else in the SKILL.md at the top."""
        fields: jsontext.JsonObject = {}
        manifest = next((path for path in _PLUGIN_MANIFESTS if path in self.files), None)
        with suppress(Refused):
            if manifest:
                fields = jsontext.parse_object(self.files[manifest].data)
            elif top := next((path for path in self.files if path.lower() == "skill.md"), None):
                skill = read_skill_text(self.files[top].data)
                fields = {key: skill.text(key) for key in ("name", "description", "license")}
        return Card.of(fields | {"name": fields.get("name") or self.name})

    def comparable(self) -> dict[str, bytes]:
        """Return the files and executable bits, under the names that a cartridge's diff gives them."""
        named = {f"{self.name}/{path}": file for path, file in self.files.items()}
        modes = {f"mode:{path}": b"executable\n" for path, file in named.items() if file.executable}
        return {path: file.data for path, file in named.items()} | modes

    @property
    def is_skill_or_plugin(self) -> bool:
        """Return whether it holds a SKILL.md at any depth, or is a plugin with a manifest."""
        return any(self.skill_files()) or any(path in self.files for path in _PLUGIN_MANIFESTS)

    def skill_files(self) -> Iterator[tuple[str, bytes]]:
        """Yield the path, from the folder's name on, and the content of each SKILL.md."""
        for path, file in self.files.items():
            if path.rpartition("/")[2].lower() == "skill.md":
                yield f"{self.name}/{path}", file.data


@dataclass(frozen=True)
class FolderContents:
    """What a plain folder holds."""

    skills: tuple[str, ...]
    """The path of each SKILL.md."""
    file_count: int
    size: int

    def sections(self) -> list[Section]:
        """Return the skills as a table."""
        note = f"Files read: {self.file_count:,}, with {self.size:,} bytes."
        return table("Skills", ("File",), ([path] for path in self.skills), note)


def inspect_folder(folder: PlainFolder) -> Inspection:
    """Describe a folder. The result is `ok` if all of it was read, although it is unsigned."""
    findings = folder.unread
    if not folder.is_skill_or_plugin:
        message = (
            "There is no SKILL.md here, and no plugin.json. Give a skill's or plugin's folder."
        )
        findings += (error("kind-unknown", message),)
    contents = FolderContents(
        skills=tuple(path for path, _ in folder.skill_files()),
        file_count=len(folder.files),
        size=sum(len(file.data) for file in folder.files.values()),
    )
    return Inspection(
        ok=passes(findings),
        kind="folder",
        integrity=Integrity.UNSIGNED,
        trust=Trust.LEGACY,
        trust_reason="Nobody signed it.",
        findings=findings,
        card=folder.card,
        facts=tuple(folder.facts) if folder.is_skill_or_plugin else (),
        contents=contents if folder.is_skill_or_plugin else None,
    )
