"""Read the files in which a marketplace repository lists its plugins.

Only plugins that lie in the repository are listed. Nothing is fetched, and nothing is written.
"""

import posixpath
from dataclasses import dataclass

from cartex.author.tree import SourceTree
from cartex.core.artifacts.cartridge.plugin import is_plugin_name
from cartex.core.base.findings import Finding, Refused, error, warning
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.system.files import located

MARKETPLACES = (
    ".claude-plugin/marketplace.json",
    ".agents/plugins/marketplace.json",
    ".github/plugin/marketplace.json",
    ".cursor-plugin/marketplace.json",
)
"""Where Claude Code, Codex, Copilot and Cursor look. If several list a name, the first is used."""
_LISTING_KEYS = ("source", "strict", "category", "tags", "policy")


@dataclass(frozen=True, slots=True)
class MarketplaceEntry:
    """A plugin that a marketplace lists."""

    name: str
    prefix: str
    """The plugin's folder in the repository with a final slash, or "" for the repository's root."""
    listed_in: str
    """The path of the marketplace's file."""
    manifest: JsonObject
    """The entry's keys that a plugin's manifest could have too."""


def read_object(tree: SourceTree, path: str) -> JsonObject:
    """Return the JSON object in one of the tree's files, or raise `Refused`."""
    with located(path):
        LIMITS.enforce("document_bytes", tree.files[path].size, "The file's size")
        return jsontext.parse_object(tree.files[path].read())


def folder_prefix(path: str) -> str:
    """Return a relative folder's path in normal form with a final slash, or "" for `.`."""
    normal = posixpath.normpath(path)
    return "" if normal == "." else f"{normal}/"


def read_marketplaces(tree: SourceTree) -> tuple[list[MarketplaceEntry], list[Finding]]:
    """Return the plugins that the tree's marketplace files list, and why any other is left out."""
    entries: dict[str, MarketplaceEntry] = {}
    findings: list[Finding] = []
    reasons: dict[str, tuple[Finding, ...]] = {}
    for path in filter(tree.files.__contains__, MARKETPLACES):
        try:
            marketplace = _read_marketplace(tree, path)
        except Refused as refusal:
            findings += refusal.findings
            continue
        for position, listed in enumerate(marketplace["plugins"]):
            try:
                entry = _entry(tree, listed, path, dig(marketplace, "metadata", "pluginRoot"))
                entries.setdefault(entry.name, entry)
            except Refused as refusal:
                placed = refusal.within(f"{path}: plugins[{position}]")
                reasons.setdefault(str(dig(listed, "name") or placed), placed.findings)
    findings += [reason for name in reasons if name not in entries for reason in reasons[name]]
    return list(entries.values()), findings


def _read_marketplace(tree: SourceTree, path: str) -> JsonObject:
    marketplace = read_object(tree, path)
    if not isinstance(marketplace.get("plugins"), list):
        raise Refused(error("plugin-invalid", "A marketplace needs `plugins`, a list.", path))
    LIMITS.enforce(
        "marketplace_plugins", len(marketplace["plugins"]), "The number of plugins", path
    )
    return marketplace


def _entry(tree: SourceTree, listed: JsonObject, path: str, base: object) -> MarketplaceEntry:
    """Return one entry, or raise `Refused` with the reason why it can't be packed."""
    name, source = dig(listed, "name"), dig(listed, "source")
    if not is_plugin_name(name) or not source:
        message = "A plugin needs a `source`, and a `name` that a folder could have."
        raise Refused(error("plugin-invalid", message))
    if dig(source, "source") == "local":
        source = source.get("path")
    elif dig(source, "source") == "url" and str(source.get("url")).startswith("."):
        source = source["url"]
    if not isinstance(source, str) or "://" in source:
        message = f"Left out {quoted(name)}, which is not in this repository. Pack it from its own."
        raise Refused(warning("left-out", message))
    prefix = folder_prefix(source)
    if isinstance(base, str) and not tree.has_files_under(prefix):
        prefix = folder_prefix(posixpath.join(base, source))
    if not tree.has_files_under(prefix):
        message = f"The source of {quoted(name)}, {quoted(source)}, is no folder of files in here."
        raise Refused(error("plugin-invalid", message))
    manifest = {key: value for key, value in listed.items() if key not in _LISTING_KEYS}
    return MarketplaceEntry(name, prefix, path, manifest)
