"""List each hook and server of a plugin. A host starts these without asking its user.

They are read from the plugin's manifests, from the files that those name, and from the files in
which hosts look by default. Nothing is run.
"""

import json
import posixpath
import shlex
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from cartex.core.artifacts.description import Fact
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused
from cartex.core.base.limits import Limits
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import fold
from cartex.core.parsing.text import decode_any
from cartex.core.review.facts.text import in_order

_LABEL_BY_KEY = {
    "hooks": "on",
    "mcpServers": "MCP server",
    "lspServers": "language server",
    "monitors": "monitor",
}
"""The keys of a manifest that hold things to run, each with the words that begin its facts."""
_KEY_BY_FILE_NAME = {
    "hooks.json": "hooks",
    "mcp.json": "mcpServers",
    ".mcp.json": "mcpServers",
    ".lsp.json": "lspServers",
    "lsp.json": "lspServers",
    "monitors.json": "monitors",
}
_MANIFEST_NAMES = ("plugin.json", "gemini-extension.json")
_ROOT_VARIABLES = ("${CLAUDE_PLUGIN_ROOT}/", "${PLUGIN_ROOT}/")
_MAX_FACTS_PER_FILE = 200
_MAX_DETAIL_LENGTH = 400


class _Item(NamedTuple):
    """One hook or server."""

    name: str
    """The key under which it stands: an event's name, or the server's."""
    detail: str


class PluginFile(NamedTuple):
    """A file's path in the plugin's folder, and a function that returns its content."""

    path: str
    read: Callable[[], bytes]


def with_plugin_facts(
    facts: Iterable[Fact], name: str, files: Iterable[PluginFile], limits: Limits
) -> list[Fact]:
    """Put a plugin's hooks and servers first among its facts, in place of the files that hold them."""
    hooks = list(plugin_facts(name, files, limits))
    described = {fact.path for fact in hooks}
    others = (fact for fact in facts if fact.kind != "hook" or fact.path not in described)
    return sorted(in_order([*hooks, *others]), key=lambda fact: fact.kind != "hook")


def plugin_facts(plugin: str, files: Iterable[PluginFile], limits: Limits) -> Iterator[Fact]:
    """Yield a fact of the kind `hook` for each hook and each server of the plugin with this name."""
    by_path = {fold(file.path): file for file in files}
    # A dict serves as an ordered set of each file's path, and the manifest key that it stands for.
    configs = {
        (path, key): None
        for path in by_path
        if (key := _KEY_BY_FILE_NAME.get(posixpath.basename(path)))
    }
    for path, file in by_path.items():
        if posixpath.basename(path) in _MANIFEST_NAMES:
            manifest = _parsed(file, limits)
            inline: list[_Item] = []
            for key in _LABEL_BY_KEY:
                value = jsontext.dig(manifest, key) or jsontext.dig(manifest, "experimental", key)
                for part in value if isinstance(value, list) else [value]:
                    if isinstance(part, str) and (named := _normal_path(part)) in by_path:
                        configs[named, key] = None
                    elif part:
                        inline += _items(key, part)
            yield from _facts(plugin, file, None if manifest is None else iter(inline))
    for path, key in configs:
        config = _parsed(by_path[path], limits)
        yield from _facts(plugin, by_path[path], None if config is None else _items(key, config))


def _parsed(file: PluginFile, limits: Limits) -> Any:
    try:
        return jsontext.parse(file.read(), limits)
    except Refused:
        return None


def _normal_path(path: str) -> str:
    for variable in _ROOT_VARIABLES:
        path = path.removeprefix(variable)
    return fold(posixpath.normpath(path))


def _facts(plugin: str, file: PluginFile, items: Iterator[_Item] | None) -> Iterator[Fact]:
    """Yield the facts for a file's items. `items` is None if the file could not be parsed."""
    path, data = f"{plugin}/{file.path}", file.read()
    text = decode_any(data)
    for name, detail in islice(items or (), _MAX_FACTS_PER_FILE):
        position = max(text.find(json.dumps(name, ensure_ascii=False)), 0)
        yield Fact("hook", _shortened(detail), path, text.count("\n", 0, position) + 1)
    if items is None or next(items, None):
        what = "can't be read" if items is None else f"has over {_MAX_FACTS_PER_FILE} entries"
        detail = f"a file of hooks or servers that {what} (SHA-256 {sha256_hex(data)[:16]})"
        yield Fact("hook", detail, path, 1)


def _shortened(detail: str) -> str:
    """Cut a long detail, and add its hash, so that a change to the rest still makes a new fact."""
    if len(detail) <= _MAX_DETAIL_LENGTH:
        return detail
    digest = sha256_hex(detail.encode(errors="replace"))[:16]
    return f"{detail[:_MAX_DETAIL_LENGTH]}... (SHA-256 {digest})"


def _items(key: str, config: Any) -> Iterator[_Item]:
    """Yield the hooks or servers in the value of a manifest's key, or in a file that it names."""
    label = _LABEL_BY_KEY[key]
    if isinstance(config, dict) and key in config:
        config = config[key]
    if not isinstance(config, dict) or key == "monitors":
        for entry in config if isinstance(config, list) else [config]:
            yield _Item(key, f"{key}: {_action(entry)}")
        return
    for name, value in config.items():
        for entry in value if isinstance(value, list) else [value]:
            # Claude Code and Gemini CLI group hooks under a matcher. Cursor and Copilot don't.
            group = jsontext.dig(entry, "hooks") if key == "hooks" else None
            matcher = jsontext.dig(entry, "matcher") if isinstance(group, list) else None
            title = f"{label} {name}" + (f" ({str(matcher)[:100]})" if matcher else "")
            for action in group if isinstance(group, list) else [entry]:
                yield _Item(name, f"{title[: _MAX_DETAIL_LENGTH // 2]}: {_action(action)}")


def _action(entry: Any) -> str:
    """Return the command line or URL, then every other setting, since `env` also decides what runs."""
    if not isinstance(entry, dict):
        return json.dumps(entry, ensure_ascii=False)
    rest, words = dict(entry), []
    for key in ("command", "url"):
        if isinstance(rest.get(key), str):
            words.append(rest.pop(key))
    if isinstance(rest.get("args"), list):
        words.append(shlex.join(map(str, rest.pop("args"))))
    if rest.get("type") in ("command", "stdio"):
        del rest["type"]
    if rest:
        words.append(json.dumps(rest, ensure_ascii=False, sort_keys=True))
    return " ".join(words)
