"""List what a reviewer should see in a cartridge: scripts, binaries, hooks, tools, network hosts.

Each of these is a fact, with its file and line, and is not a judgement of safety. Skills are
examined in the form in which `cartex install` would write them. This module runs nothing, and does
no I/O.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from cartex.core.artifacts.cartridge.file import FILE, CartridgeFile
from cartex.core.artifacts.cartridge.frontmatter import as_text, read_skill_text
from cartex.core.artifacts.cartridge.manifest import META
from cartex.core.artifacts.cartridge.origin import LICENSES, RECORD_KEY
from cartex.core.artifacts.cartridge.plugin_facts import PluginFile, with_plugin_facts
from cartex.core.artifacts.cartridge.scan import recorded_waivers
from cartex.core.artifacts.description import Fact
from cartex.core.base.findings import Refused
from cartex.core.parsing import jsontext
from cartex.core.review.facts.files import content_facts, file_texts
from cartex.core.review.facts.text import in_order, not_yet_listed, text_facts

# This matches a tool's name with any arguments, such as `Read` or `Bash(git add:*)`.
_TOOL = re.compile(r"[^\s,()]+(?:\((?:[^()]|\([^()]{0,400}+\)){0,400}+\))?")
# Claude Code runs a fence that opens with ```! and an inline !`command` when it loads a skill.
_COMMAND_ON_LOAD = re.compile(r"```!((?:[^`]|`(?!``))*+)|!`(?<!\S!`)([^`]++)`")
_HOOKS_BY_FILE = {
    "hooks.json": "a file of hooks",
    "mcp.json": "a file of MCP servers",
    ".mcp.json": "a file of MCP servers",
}
_SETTINGS_FILES = ("settings.json", "settings.local.json", "plugin.json")
_MAX_CACHED_BYTES = 32 << 10
_HOOKS_IN_SETTINGS = re.compile(r'"(hooks|mcpServers)"\s*+:')


def cartridge_facts(cartridge: CartridgeFile) -> list[Fact]:
    """Return the facts about every signed part, and one for each waiver of the secret scan."""
    executable = {path for path, file in cartridge.authored_files.items() if file.executable}
    facts: list[Fact] = []
    for path, data in cartridge.parts():
        facts_of = _cached_file_facts if len(data) < _MAX_CACHED_BYTES else file_facts
        facts += facts_of(path, data, path in executable)
    # The addresses in a licence's text and in the record of an origin are never installed or used.
    of_origin = {FILE + name for name in cartridge.rom.files if name.startswith(LICENSES)}
    of_origin = {*of_origin, META + RECORD_KEY} - cartridge.authored_files.keys()
    facts = [fact for fact in facts if fact.kind != "host" or fact.path not in of_origin]
    for waiver in recorded_waivers(cartridge):
        facts.append(
            Fact(
                "waiver",
                f"{waiver.rule}: {waiver.reason or 'no reason given'}",
                waiver.path,
                waiver.line,
            )
        )
    if not cartridge.plugin:
        return in_order(facts)
    files = (PluginFile(file.path, file.read) for file in cartridge.plugin.files)
    return with_plugin_facts(facts, cartridge.plugin.name, files, cartridge.limits)


@lru_cache(256)
def _cached_file_facts(path: str, data: bytes, executable: bool) -> tuple[Fact, ...]:
    """Return a small file's facts from a cache, since a skill's versions share most files."""
    return tuple(file_facts(path, data, executable))


def file_facts(path: str, data: bytes, executable: bool) -> list[Fact]:
    """Return every fact about one file. `path` starts with the name of the file's skill."""
    facts = list(content_facts(path, data, executable))
    *folders, name = path.lower().split("/")
    is_prompt = name.endswith(".md") and not {"commands", "agents"}.isdisjoint(folders[1:])
    if name in _HOOKS_BY_FILE:
        facts.append(Fact("hook", _HOOKS_BY_FILE[name], path, 1))
    elif name == "skill.md" or is_prompt or name in _SETTINGS_FILES:
        for text in file_texts(data):
            if name in _SETTINGS_FILES:
                found = list(_hooks_in_settings(path, text))
            else:
                found = [*_commands_on_load(path, text), *_frontmatter_facts(path, text, facts)]
            facts += not_yet_listed(found, facts)
    return facts


def _hooks_in_settings(path: str, text: str) -> Iterator[Fact]:
    if match := _HOOKS_IN_SETTINGS.search(text.replace("\0", "")):
        line = text.count("\n", 0, match.start()) + 1
        yield Fact("hook", f"settings with {match[1]}", path, line)


def _commands_on_load(path: str, text: str) -> Iterator[Fact]:
    """Yield the commands that an agent runs, without asking, when it loads the file."""
    text = text.replace("\0", "")
    line, position = 1, 0
    for match in _COMMAND_ON_LOAD.finditer(text) if "!`" in text or "`!" in text else ():
        line, position = line + text.count("\n", position, match.start()), match.start()
        lines = (match[1] or match[2] or "").strip().splitlines()
        if command := "; ".join(filter(None, map(str.strip, lines))):
            yield Fact("hook", f"runs when the skill loads: {command[:200]}", path, line)


def _frontmatter_facts(path: str, text: str, listed: list[Fact]) -> Iterator[Fact]:
    """Yield the tools that the frontmatter asks an agent to allow, and the hooks that it sets."""
    try:
        skill = read_skill_text(text.encode())
    except Refused:
        yield Fact("hook", "frontmatter that can't be read, which may hold tools or hooks", path, 1)
        return
    for key, value in skill.fields.items():
        line = skill.lines[key]
        if re.sub("[-_]", "", key.lower()) in ("allowedtools", "tools"):
            tools = _TOOL.findall(as_text(list(value) if isinstance(value, dict) else value))
            yield from (Fact("tool", tool, path, line) for tool in tools)
        elif key.lower() == "hooks" and value:
            for event, action in (value if isinstance(value, dict) else {key: value}).items():
                yield Fact("hook", f"{event}: {as_text(action)}"[:400], path, line)
            # YAML can fold a command over lines or escape its letters, so it is read as parsed too.
            strings = [item for _, _, item in jsontext.walk(value) if isinstance(item, str)]
            last_line = skill.head.count("\n")
            # Skip the kinds that the raw frontmatter already gave, but list every network host.
            known = {
                fact.kind
                for fact in listed
                if fact.kind != "host" and (fact.line or 0) <= last_line
            }
            for fact in text_facts(path, "\n".join(strings)):
                if fact.kind not in known:
                    yield replace(fact, line=line)
