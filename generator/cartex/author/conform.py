"""Convert a skill to the form that ACX, the cartridge format, allows.

Real skills often break ACX's rules on file names and on frontmatter, the YAML block at the top of
SKILL.md. Each change is recorded, so that `install` can restore the original byte for byte. This
module reads the skill's files, and neither changes them nor writes any other.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from cartex.author.discover import SkillFolder
from cartex.author.tree import lfs_pointer_warning
from cartex.core.artifacts.cartridge.frontmatter import (
    LONGEST,
    SkillText,
    as_text,
    departures,
    read_skill_text,
)
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, SKILLS, clash
from cartex.core.base import names
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, error, refuse_errors, warning
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import count, listing
from cartex.core.parsing.paths import PORTABLE_SEGMENT, collisions, path_flaw
from cartex.core.parsing.text import refuse_stand_in
from cartex.system.files import located


@dataclass(frozen=True, slots=True)
class ParsedSkill:
    """A skill whose SKILL.md has been parsed."""

    folder: SkillFolder
    text: SkillText
    name: str
    """The name that it is stored and installed under, which ACX allows."""

    @property
    def display_name(self) -> str:
        """Return the author's name for it if ACX's names can't spell that, or else `name`."""
        own = " ".join((self.text.text("name") or self.folder.name).split())
        return self.name if own.isascii() or not own.isprintable() else own[:64]

    @property
    def description(self) -> str:
        """Return the frontmatter's description, or else the first line of prose, or the name."""
        lines = (line.strip() for line in self.text.body.splitlines())
        prose = next((line for line in lines if line[:1].isalnum()), self.name)
        return self.text.text("description") or prose

    def declared(self, key: str) -> Any:
        """Return the frontmatter's value for `key`, from the top level or from `metadata`."""
        metadata = self.text.field("metadata")
        return self.text.field(key) or (metadata.get(key) if isinstance(metadata, dict) else None)


@dataclass(frozen=True, slots=True)
class StoredSkill:
    """A skill as it goes into a cartridge."""

    files: dict[str, bytes]
    """The content of each file, by its name in the cartridge."""
    originals: dict[str, dict[str, object]]
    """For each file that needs it, the path, frontmatter or executable bit to restore."""
    findings: list[Finding]


def read_skill(folder: SkillFolder) -> ParsedSkill:
    """Parse the folder's SKILL.md, and choose the skill's name.

    Raise `Refused` if the skill is too large, or if its SKILL.md is malformed or is a failed
    download.
    """
    where = folder.prefix + folder.instructions
    LIMITS.enforce(
        "cartridge_bytes", sum(f.size for f in folder.files.values()), "The skill's size", where
    )
    with located(where):
        text = read_skill_text(folder.files[folder.instructions].read())
        if not text.fields:
            refuse_stand_in(text.body, may_hold_markup=True)
    declared_name = text.text("name")
    name_hash = sha256_hex((declared_name or folder.name).encode(errors="replace"))[:8]
    name = names.slug(declared_name) or names.slug(folder.name) or f"skill-{name_hash}"
    return ParsedSkill(folder, text, name)


def portable_path(path: str) -> str:
    """Return `path` with each segment that ACX forbids replaced by one that it allows.

    The replacement stays readable, and starts with a hash of the original so that it is unique.
    """

    def portable(segment: str) -> str:
        if PORTABLE_SEGMENT.fullmatch(segment):
            return segment
        readable = re.sub(r"[^A-Za-z0-9._-]+", "_", segment)[-100:]
        return f"x{sha256_hex(segment.encode())[:10]}-{readable}"

    return "/".join(map(portable, path.split("/")))


def name_errors(prefix: str, paths: Collection[str]) -> list[Finding]:
    """Return an error for each path under `prefix` that is unsafe, or collides with another."""
    unsafe = [
        error("path-unsafe", f"The name {flaw}. Rename it.", prefix + path)
        for path in paths
        if (flaw := path_flaw(path))
    ]
    return unsafe + [clash(prefix + a, prefix + b) for a, b in collisions(paths)]


def store_skill(skill: ParsedSkill) -> StoredSkill:
    """Read the skill's files, and return them with the names and frontmatter that ACX allows.

    Raise `Refused` if a file is unusable or has an unsafe name, or if two names collide.
    """
    folder = skill.folder
    findings = refuse_errors([*folder.findings, *name_errors(folder.prefix, folder.files)])
    files, originals, renamed = {}, {}, []
    for path, source in folder.files.items():
        stored_path = SKILL_FILE if path == folder.instructions else portable_path(path)
        name = f"{SKILLS}{skill.name}/{stored_path}"
        files[name] = source.read()
        findings += lfs_pointer_warning(files[name], folder.prefix + path)
        original: dict[str, object] = {"executable": True} if source.executable else {}
        if stored_path != path:
            original["path"] = path
            if path == folder.instructions:
                message = f"Hosts on Linux load a skill only from {SKILL_FILE}. Rename this file."
                findings.append(warning("skill-file-misnamed", message, folder.prefix + path))
            else:
                renamed.append(path)
        if path == folder.instructions and (violations := departures(skill.text, skill.name)):
            files[name] = (_conforming_frontmatter(skill) + skill.text.body).encode()
            original |= {"frontmatter": skill.text.head, "encoding": skill.text.encoding}
            message = (
                f"ACX forbids {listing(violations)}. "
                "Cartex stores a form that ACX allows, and install restores yours."
            )
            findings.append(warning("skill-nonconforming", message, folder.prefix + path))
        if original:
            originals[name] = original
    if renamed:
        message = (
            f"ACX forbids {count(len(renamed), 'file name')} ({listing(renamed)}). "
            "Cartex stores names that ACX allows, and install restores yours."
        )
        findings.append(warning("path-not-portable", message, folder.prefix or folder.name))
    return StoredSkill(files, originals, findings)


def _conforming_frontmatter(skill: ParsedSkill) -> str:
    """Return frontmatter that has only the keys that ACX allows, cut to the allowed lengths."""
    text = skill.text
    tools = text.field("allowed-tools")
    fields = {
        "description": " ".join(skill.description.split()),
        "license": text.text("license"),
        "compatibility": text.text("compatibility"),
        "allowed-tools": " ".join(map(as_text, tools))
        if isinstance(tools, list)
        else as_text(tools),
    }
    lines = [f"name: {yaml_name(skill.name)}"]
    lines += [
        f"{key}: {_yaml_string(value[: LONGEST.get(key)])}"
        for key, value in fields.items()
        if value
    ]
    if isinstance(metadata := text.field("metadata"), dict) and metadata:
        lines.append("metadata:")
        lines += [
            f"  {_yaml_string(key)}: {_yaml_string(as_text(value))}"
            for key, value in metadata.items()
        ]
    return "---\n" + "\n".join(lines) + "\n---\n"


def yaml_name(slug: str) -> str:
    """Return a name as YAML, quoted if a reader could take it for a number, a boolean or null."""
    is_plain = slug[0].isalpha() and slug not in ("true", "false", "yes", "no", "on", "off", "null")
    return slug if is_plain else _yaml_string(slug)


def _yaml_string(text: str) -> str:
    """Return `text` as a quoted YAML string on one line.

    A JSON string is valid YAML, once the characters that YAML forbids are escaped.
    """
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub(
        r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", quoted
    )
