"""List what a reviewer should see in a cartridge: scripts, binaries, hooks, tools and hosts.

Each of these is a fact, with its file and line, and is not a judgement of safety. Skills are
examined in the form in which `cartex install` would write them. Nothing is run.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.artifacts.cartridge.frontmatter import as_text, read_skill_text
from cartex.core.artifacts.cartridge.scan import recorded_waivers
from cartex.core.artifacts.description import Fact
from cartex.core.base.findings import Refused
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.review.facts import in_order, text_facts

_SUFFIXES_BY_LANGUAGE = {
    "shell": "sh bash zsh fish command",
    "Python": "py pyw",
    "JavaScript": "js mjs cjs",
    "TypeScript": "ts mts",
    "Ruby": "rb",
    "Perl": "pl",
    "PHP": "php",
    "Lua": "lua",
    "PowerShell": "ps1 psm1",
    "Windows": "bat cmd vbs",
    "AppleScript": "applescript",
}
_LANGUAGE_BY_SUFFIX = {
    suffix: name for name, suffixes in _SUFFIXES_BY_LANGUAGE.items() for suffix in suffixes.split()
}
_MAGIC_BYTES_BY_FORMAT = {
    "Linux program": (b"\x7fELF",),
    "macOS program": (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"),
    "Windows program": (b"MZ",),
    "WebAssembly": (b"\0asm",),
    "archive, not looked into": (b"PK\3\4", b"\x1f\x8b", b"\xfd7zXZ", b"BZh", b"7z\xbc\xaf"),
    "image": (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"),
    "PDF": (b"%PDF",),
    "font": (b"\0\1\0\0\0", b"OTTO", b"wOF"),
}
_TOOL = re.compile(r"[^\s,()]+(?:\([^)]{0,400}+\))?")
_INLINE_COMMAND = re.compile(r"!`(?<!\S!`)([^`\n]+)`")


def cartridge_facts(cartridge: CartridgeFile) -> list[Fact]:
    """Return the facts about every signed part, and one for each waiver of the secret scan."""
    executable = {f"{s.name}/{f.path}" for s in cartridge.skills for f in s.files if f.executable}
    facts: list[Fact] = []
    for path, data in cartridge.parts():
        facts_of = _cached_file_facts if len(data) < 4096 else _file_facts
        facts += facts_of(path, data, path in executable)
    for waiver in recorded_waivers(cartridge):
        facts.append(
            Fact(
                "waiver",
                f"{waiver.rule}: {waiver.reason or 'no reason given'}",
                waiver.path,
                waiver.line,
            )
        )
    return in_order(facts)


@lru_cache(256)
def _cached_file_facts(path: str, data: bytes, executable: bool) -> tuple[Fact, ...]:
    """Return a small file's facts from a cache, since one exporter's cartridges share many."""
    return tuple(_file_facts(path, data, executable))


def _file_facts(path: str, data: bytes, executable: bool) -> Iterator[Fact]:
    name = path.rpartition("/")[2].lower()
    language = _LANGUAGE_BY_SUFFIX.get(name.rpartition(".")[2]) if "." in name else None
    mode = ", executable" if executable else ""
    if is_binary(data):
        file_format = next(
            (
                kind
                for kind, magic_bytes in _MAGIC_BYTES_BY_FORMAT.items()
                if data.startswith(magic_bytes)
            ),
            "unknown format",
        )
        yield Fact("binary", file_format + mode, path)
        if not (language or name.endswith(".md") or data.startswith(b"#!")):
            return  # Scripts and Markdown are still read, so that a zero byte can't hide them.
    text = decode_any(data)
    if text.startswith("#!"):
        yield Fact("script", text.partition("\n")[0].strip()[:80] + mode, path, 1)
    elif language or executable:
        yield Fact("script", f"{language or 'text'}{mode}", path, 1)
    elif name == "hooks.json":
        yield Fact("hook", "a file of hooks", path, 1)
    if name == "skill.md":
        yield from _tools_and_hooks(path, data, text)
    yield from text_facts(path, text)


def _tools_and_hooks(path: str, data: bytes, text: str) -> Iterator[Fact]:
    """Yield the tools that a SKILL.md asks its host to allow, and the commands it runs unasked."""
    line, position = 1, 0
    for match in _INLINE_COMMAND.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield Fact("hook", f"runs when the skill loads: {match[1][:200]}", path, line)
    with suppress(Refused):
        skill = read_skill_text(data)
        for key, value in skill.fields.items():
            if key.lower().replace("_", "-") in ("allowed-tools", "tools"):
                yield from (
                    Fact("tool", tool, path, skill.lines[key])
                    for tool in _TOOL.findall(as_text(value))
                )
            elif key.lower() == "hooks":
                hooks = value if isinstance(value, dict) else {"hooks": value}
                for event, action in hooks.items():
                    yield Fact("hook", f"{event}: {as_text(action)}"[:400], path, skill.lines[key])
        return
    yield Fact("hook", "frontmatter that can't be read, which may hold tools or hooks", path, 1)
