"""Parse a `SKILL.md` into its YAML frontmatter and its body, and compare it with ACX's rules.

The parser accepts files as people really write them, in any common encoding and with unquoted
colons. Section 5.2 of the ACX specification allows only a strict form with six keys.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing import yamltext
from cartex.core.parsing.reversible_text import decode_reversibly
from cartex.core.parsing.text import BOM

SKILL_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
STANDARD_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
LONGEST = {"description": 1024, "compatibility": 500}
"""The most characters that ACX allows in the value of each key."""

_EOL = r"(?>\r\n|\n|\r)"
_OPENING = re.compile(rf"{BOM}*(?:[ \t]*{_EOL})*---[ \t]*{_EOL}")
_CLOSING = re.compile(rf"(?<=[\r\n])(?:---|\.\.\.)[ \t]*(?:{_EOL}|\Z)")
_KEY_AND_VALUE = re.compile(
    r"^(?P<key>(?P<indent> *+)[\w-]++):[ \t]++"
    r"(?P<value>\S.*+(?:(?:\n[ \t]*+(?=\n))*+\n(?P=indent)[ \t]++\S.*+)*+)",
    re.MULTILINE,
)
"""Matches `key: value`, with any further lines of the value that are indented more deeply."""
_TOP_LEVEL_KEY = re.compile(r"([\w-]{1,64}):")
_QUOTED_ENTRY = re.compile(r" *+([\w-]++): '")


@dataclass(frozen=True, slots=True)
class SkillText:
    """A parsed `SKILL.md`."""

    encoding: str
    head: str
    """Everything before the body, exactly as written: byte order mark, `---` lines and line ends.
    """
    body: str
    fields: dict[str, Any]
    """The frontmatter's keys and values. Every scalar is the text that was written."""
    lines: dict[str, int]
    """The line number of each key."""
    repaired: tuple[str, ...] = ()
    """The key and line of each value that is invalid YAML, and could be read only once quoted."""

    def field(self, key: str) -> Any:
        """Return the value of a lowercase key, whatever letter case the author used for it."""
        in_any_case = (value for name, value in self.fields.items() if name.lower() == key)
        return self.fields.get(key, next(in_any_case, None))

    def text(self, key: str) -> str:
        """Return the value of a key as trimmed text, or an empty string if the key is absent."""
        return as_text(self.field(key)).strip()


def as_text(value: object) -> str:
    """Return a value as text. A list of strings is joined by commas, and other values become JSON.

    An empty or false value gives an empty string.
    """
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False) if value else ""


def read_skill_text(data: bytes, limits: Limits = LIMITS) -> SkillText:
    """Parse a `SKILL.md`. Raise `Refused` if it has frontmatter that cannot be read.

    Recent small files are cached, because a build reads each skill several times.
    """
    return _parse_cached(data, limits) if len(data) <= 1 << 16 else _parse(data, limits)


def _parse(data: bytes, limits: Limits) -> SkillText:
    text, encoding = decode_reversibly(data)
    opening = _OPENING.match(text)
    if opening is None:
        body = text.lstrip(BOM)
        return SkillText(encoding, text[: len(text) - len(body)], body, {}, {})
    first_line = len(re.findall(_EOL, opening[0])) + 1
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        message = "The frontmatter that opens here never closes. End it with a line of ---."
        raise Refused(error("frontmatter-invalid", message, f"line {first_line - 1}"))
    source = re.sub(_EOL, "\n", text[opening.end() : closing.start()])
    try:
        parsed, repaired = _parse_yaml(source, limits, first_line)
    except Refused as refusal:
        findings = (_with_key(finding, source, first_line) for finding in refusal.findings)
        raise type(refusal)(*findings) from None
    fields = parsed.value or {}
    if not isinstance(fields, dict):
        message = "The frontmatter must be lines of `key: value`."
        raise Refused(error("frontmatter-invalid", message, f"line {first_line}"))
    lines = {key: parsed.line(fields, key) or first_line for key in fields}
    return SkillText(
        encoding, text[: closing.end()], text[closing.end() :], fields, lines, repaired
    )


_parse_cached = lru_cache(64)(_parse)


def _parse_yaml(
    source: str, limits: Limits, first_line: int
) -> tuple[yamltext.Parsed, tuple[str, ...]]:
    """Parse the frontmatter, and return it with the key and line of each value that was quoted."""
    with suppress(yamltext.InvalidYaml):
        return yamltext.parse(source, limits, all_text=True, first_line=first_line), ()
    mended = _KEY_AND_VALUE.sub(_quote_if_broken, source)
    parsed = yamltext.parse(mended, limits, all_text=True, first_line=first_line)
    line_pairs = enumerate(zip(source.split("\n"), mended.split("\n"), strict=False), first_line)
    return parsed, tuple(
        f"{key[1]}, line {number}"
        for number, (old, new) in line_pairs
        if old != new and (key := _QUOTED_ENTRY.match(new))
    )


def _with_key(finding: Finding, source: str, first_line: int) -> Finding:
    """Add to a finding's message the top-level key whose entry holds the finding's line."""
    line = re.fullmatch(r"line (\d+)", finding.where)
    lines = source.split("\n")[: int(line[1]) - first_line + 1] if line else []
    key = next(filter(None, map(_TOP_LEVEL_KEY.match, reversed(lines))), None)
    return replace(finding, message=f"{finding.message} See the key {key[1]}.") if key else finding


def _quote_if_broken(entry: re.Match[str]) -> str:
    """Quote a value that is invalid YAML but has an obvious meaning, keeping the line numbers.

    An example is `description: Use when: asked`.
    """
    try:
        yamltext.parse(entry[0])
    except yamltext.InvalidYaml:
        return "{}: '{}'".format(entry["key"], entry["value"].rstrip().replace("'", "''"))
    except Refused:
        pass  # Quoting would not fix it. The parse of the whole frontmatter reports it.
    return entry[0]


def departures(skill: SkillText, name: str) -> list[str]:
    """Return a phrase for each way in which the file breaks ACX 5.2, for a skill called `name`."""
    if not skill.fields:
        return ["a file without frontmatter"]
    fields, violations = skill.fields, []
    if skill.encoding != "utf-8" or "\r" in skill.head or not skill.head.startswith("---\n"):
        violations.append("frontmatter that is not plain UTF-8 with LF line ends")

    def placed(key: str) -> str:
        return f"{key}, line {skill.lines[key]}" if key in skill.lines else key

    if skill.repaired:
        violations.append(f"a value that needs quotes ({'; '.join(skill.repaired)})")
    if extra := [placed(key) for key in fields if key not in STANDARD_KEYS]:
        violations.append(f"extra keys ({'; '.join(extra)})")
    if fields.get("name") != name:
        violations.append(f"a name other than {name} ({placed('name')})")
    if not as_text(fields.get("description")).strip():
        violations.append("a missing description")
    for key in STANDARD_KEYS:
        value = fields.get(key, {} if key == "metadata" else "")
        parts = value.values() if isinstance(value, dict) else [value]
        has_right_shape = isinstance(value, dict) == (key == "metadata")
        if not has_right_shape or not all(isinstance(part, str) for part in parts):
            violations.append(f"a value that is not plain text ({placed(key)})")
        elif key in LONGEST and len(value) > LONGEST[key]:
            violations.append(f"a value over {LONGEST[key]:,} characters ({placed(key)})")
    return violations
