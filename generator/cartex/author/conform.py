"""Store a real skill in the form that ACX allows, with a note of how to undo that."""

import json
import re
from dataclasses import dataclass
from typing import Any

from cartex.author.discover import SkillFolder
from cartex.author.tree import pointer_warning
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
class ReadSkill:
    folder: SkillFolder
    text: SkillText
    name: str

    @property
    def description(self) -> str:
        """The author's, or failing that the first line of prose that they wrote."""
        lines = (line.strip() for line in self.text.body.splitlines())
        prose = next((line for line in lines if line[:1].isalnum()), self.name)
        return self.text.text("description") or prose

    def declared(self, key: str) -> Any:
        """A frontmatter value, at the top level or under `metadata`."""
        metadata = self.text.field("metadata")
        return self.text.field(key) or (metadata.get(key) if isinstance(metadata, dict) else None)


@dataclass(frozen=True, slots=True)
class StoredSkill:
    files: dict[str, bytes]
    originals: dict[str, dict[str, object]]
    findings: list[Finding]


def read_skill(folder: SkillFolder) -> ReadSkill:
    where = folder.prefix + folder.instructions
    LIMITS.enforce(
        "cartridge_bytes", sum(f.size for f in folder.files.values()), "The skill's size", where
    )
    with located(where):
        text = read_skill_text(folder.files[folder.instructions].read())
        if not text.fields:
            refuse_stand_in(text.body, may_hold_markup=True)
    fallback = (
        f"skill-{sha256_hex((text.text('name') or folder.name).encode(errors='replace'))[:8]}"
    )
    return ReadSkill(
        folder, text, names.slug(text.text("name")) or names.slug(folder.name) or fallback
    )


def portable_path(path: str) -> str:
    """`path` if ACX allows it. Otherwise each bad part gets a readable stand-in that is unique."""

    def portable(segment: str) -> str:
        if PORTABLE_SEGMENT.fullmatch(segment):
            return segment
        readable = re.sub(r"[^A-Za-z0-9._-]+", "_", segment)[-100:]
        return f"x{sha256_hex(segment.encode())[:10]}-{readable}"

    return "/".join(map(portable, path.split("/")))


def store_skill(skill: ReadSkill) -> StoredSkill:
    folder = skill.folder
    findings = list(folder.findings)
    for path in folder.files:
        if flaw := path_flaw(path):
            findings.append(
                error("path-unsafe", f"The name {flaw}. Rename it.", folder.prefix + path)
            )
    findings += [clash(folder.prefix + a, folder.prefix + b) for a, b in collisions(folder.files)]
    refuse_errors(findings)

    files, originals, renamed = {}, {}, []
    for path, source in folder.files.items():
        stored_path = SKILL_FILE if path == folder.instructions else portable_path(path)
        name = f"{SKILLS}{skill.name}/{stored_path}"
        files[name] = source.read()
        findings += pointer_warning(files[name], folder.prefix + path)
        original: dict[str, object] = {"executable": True} if source.executable else {}
        if stored_path != path:
            original["path"] = path
            renamed.append(path)
        if path == folder.instructions and (found := departures(skill.text, skill.name)):
            files[name] = (_conforming_head(skill) + skill.text.body).encode()
            original |= {"frontmatter": skill.text.head, "encoding": skill.text.encoding}
            message = f"ACX forbids {listing(found)}. Stored in a conforming form; install restores yours."
            findings.append(warning("skill-nonconforming", message, folder.prefix + path))
        if original:
            originals[name] = original
    if renamed:
        message = (
            f"ACX forbids {count(len(renamed), 'file name')} ({listing(renamed)}). "
            "Stored under portable names; install restores yours."
        )
        findings.append(warning("path-not-portable", message, folder.prefix or folder.name))
    return StoredSkill(files, originals, findings)


def _conforming_head(skill: ReadSkill) -> str:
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
        f"{key}: {_scalar(value[: LONGEST.get(key)])}" for key, value in fields.items() if value
    ]
    if isinstance(metadata := text.field("metadata"), dict) and metadata:
        lines.append("metadata:")
        lines += [f"  {_scalar(key)}: {_scalar(as_text(value))}" for key, value in metadata.items()]
    return "---\n" + "\n".join(lines) + "\n---\n"


def yaml_name(slug: str) -> str:
    """In quotes, if some YAML reader would take it for a number, a flag or null."""
    is_plain = slug[0].isalpha() and slug not in ("true", "false", "yes", "no", "on", "off", "null")
    return slug if is_plain else _scalar(slug)


def _scalar(text: str) -> str:
    """One quoted line. A JSON string is YAML, once the characters that YAML bars are escaped."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub(
        r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", quoted
    )
