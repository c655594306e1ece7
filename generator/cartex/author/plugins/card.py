"""Take a cartridge's version and description from a plugin's manifest. This module does no I/O."""

from cartex.author.plugins.find import PluginFolder
from cartex.author.settings import CartridgeSettings
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, warning
from cartex.core.base.messages import listing
from cartex.core.parsing.jsontext import dig

_MAX_TAGS = 20


def settings_of(plugin: PluginFolder) -> tuple[CartridgeSettings, list[Finding]]:
    """Return the settings that the manifest gives, and a warning if a cartridge can't take some."""
    manifest = plugin.manifest
    author = dig(manifest, "author", "name") or manifest.get("author")
    keywords = manifest.get("keywords")
    tags = [names.slug(str(word)) for word in keywords] if isinstance(keywords, list) else []
    given = {key: manifest.get(key) for key in ("version", "description", "license", "homepage")}
    given |= {
        "name": plugin.name,
        "authors": author and [author],
        "tags": list(dict.fromkeys(filter(None, tags)))[:_MAX_TAGS],
    }
    usable = {key: value for key, value in given.items() if value and _is_valid(key, value)}
    findings = []
    if unusable := [key for key, value in given.items() if value and key not in usable]:
        message = (
            f"A cartridge can't take the manifest's {listing(unusable)} in that form, so it goes "
            "without. The manifest is packed unchanged."
        )
        findings.append(warning("left-out", message))
    return CartridgeSettings.read(usable), findings


def _is_valid(key: str, value: object) -> bool:
    try:
        CartridgeSettings.read({key: value})
    except Refused:
        return False
    return True
