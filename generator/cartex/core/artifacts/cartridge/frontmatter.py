"""A `SKILL.md` as people write it, and the six-key form that ACX 5.2 allows."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cartex.core.base.findings import Refused, error
from cartex.core.parsing import yamltext
from cartex.core.parsing.text import BOM, decode_losslessly

SKILL_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
STANDARD_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
LONGEST = {"description": 1024, "compatibility": 500}

_EOL = r"(?>\r\n|\n|\r)"
_OPENING = re.compile(rf"{BOM}*(?:[ \t]*{_EOL})*---[ \t]*{_EOL}")
_CLOSING = re.compile(rf"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:{_EOL}|\Z)")
_ENTRY = re.compile(
    r"^(?P<key>(?P<indent> *+)[\w-]++):[ \t]++"
    r"(?P<value>\S.*+(?:(?:\n[ \t]*+(?=\n))*+\n(?P=indent)[ \t]++\S.*+)*+)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class SkillText:
    encoding: str
    head: str
    """All that precedes the body, exactly as written: byte order mark, fences and line ends."""
    body: str
    fields: dict[str, Any]
    """Every scalar is text, as it was written."""
    lines: dict[str, int]
    mended: bool = False
    """The YAML was broken, and was read as it was meant."""

    def field(self, key: str) -> Any:
        """A value by its key, in whatever letter case the author used."""
        folded = (value for name, value in self.fields.items() if name.lower() == key)
        return self.fields.get(key, next(folded, None))

    def text(self, key: str) -> str:
        return as_text(self.field(key)).strip()


def as_text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""
    )


def read_skill_text(data: bytes) -> SkillText:
    """A build asks for each skill's several times, so recent small ones are kept."""
    return _recent(data) if len(data) <= 1 << 16 else _read(data)


def _read(data: bytes) -> SkillText:
    text, encoding = decode_losslessly(data)
    opening = _OPENING.match(text)
    if opening is None:
        body = text.lstrip(BOM)
        return SkillText(encoding, text[: len(text) - len(body)], body, {}, {})
    first_line = len(re.findall(_EOL, opening[0])) + 1
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        message = "The frontmatter that opens here never closes. End it with a line of ---."
        raise Refused(error("frontmatter-invalid", message, f"line {first_line - 1}"))
    source, mended = re.sub(_EOL, "\n", text[opening.end() : closing.start()]), False
    try:
        parsed = yamltext.parse(source, all_text=True, first_line=first_line)
    except yamltext.InvalidYaml:
        source, mended = _ENTRY.sub(_quote_if_broken, source), True
        parsed = yamltext.parse(source, all_text=True, first_line=first_line)
    fields = parsed.value or {}
    if not isinstance(fields, dict):
        message = "The frontmatter must be lines of `key: value`."
        raise Refused(error("frontmatter-invalid", message, f"line {first_line}"))
    lines = {key: parsed.line(fields, key) or first_line for key in fields}
    return SkillText(encoding, text[: closing.end()], text[closing.end() :], fields, lines, mended)


_recent = lru_cache(64)(_read)


def _quote_if_broken(entry: re.Match[str]) -> str:
    """`description: Use when: asked` is no YAML, but its meaning is plain. Lines keep their place."""
    try:
        yamltext.parse(entry[0])
    except yamltext.InvalidYaml:
        return "{}: '{}'".format(entry["key"], entry["value"].rstrip().replace("'", "''"))
    except Refused:
        pass  # Quoting would not fix it. The parse of the whole frontmatter reports it.
    return entry[0]


def departures(skill: SkillText, name: str) -> list[str]:
    """How the file departs from ACX 5.2, as a skill called `name`. Empty if it conforms."""
    if not skill.fields:
        return ["a file without frontmatter"]
    fields, found = skill.fields, []
    if skill.encoding != "utf-8" or "\r" in skill.head or not skill.head.startswith("---\n"):
        found.append("frontmatter that is not plain UTF-8 with LF line ends")
    if skill.mended:
        found.append("a value that needs quotes")
    if extra := [key for key in fields if key not in STANDARD_KEYS]:
        found.append(f"extra keys ({', '.join(extra)})")
    if fields.get("name") != name:
        found.append(f"a name other than {name}")
    if not as_text(fields.get("description")).strip():
        found.append("a missing description")
    for key in STANDARD_KEYS:
        value = fields.get(key, {} if key == "metadata" else "")
        parts = value.values() if isinstance(value, dict) else [value]
        if isinstance(value, dict) != (key == "metadata") or not all(
            isinstance(p, str) for p in parts
        ):
            found.append(f"{key} that is not plain text")
        elif key in LONGEST and len(value) > LONGEST[key]:
            found.append(f"a {key} over {LONGEST[key]:,} characters")
    return found
