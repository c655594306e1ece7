"""Make the plugin marketplaces that Claude Code and Codex add from an Exchange's static files.

Claude Code takes the URL of a JSON file, whose entries are zip archives. It accepts a skill's
archive as a plugin, so lone skills are listed too, unless they make the file too large. Codex takes
the URL of a git repository, whose entries are other git repositories. Both need absolute URLs. This
module does no I/O.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cartex.builder.hosts.downloads import Downloads, PluginDownloads
from cartex.builder.hosts.git_repository import ArchivedFile, bare_repository
from cartex.builder.hosts.naming import NamedDownload, with_unique_names
from cartex.core.artifacts.description import Card
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import bare
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.registry.layout import Config

CLAUDE_MARKETPLACE = "marketplace.json"
CODEX_MARKETPLACE = "marketplace.git"
_CODEX_PLUGIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")
_RESERVED_BY_CLAUDE = re.compile(r"^cc-plugin-|\b(claude|anthropics?)\b")
"""`claude plugin validate --strict` fails a whole list that has one such name."""
_MAX_CLAUDE_BYTES = 5 << 20
"""Claude Code refuses to download a larger list."""
_MAX_DESCRIPTION_LENGTH = 200


class _ZipArchive(NamedTuple):
    path: str
    digest: str
    description: str


class Marketplace:
    """The marketplaces of the Exchange at `url`, which ends with a slash."""

    def __init__(
        self, url: str, config: Config, releases: Mapping[Coordinate, tuple[Card, Downloads]]
    ) -> None:
        self.url, self._config, self._releases = url, config, releases
        self.name = names.slug(url.partition("://")[2])
        """Hosts keep one marketplace of each name, so it comes from the Exchange's address."""
        self.serves_claude = url.startswith("https://")
        """Claude Code downloads archives only over HTTPS."""
        archives = self._zip_archives() if self.serves_claude else ()
        self.claude_entries = [
            entry
            for entry in with_unique_names(archives, config.publisher)
            if not _RESERVED_BY_CLAUDE.search(entry.name)
        ]
        if len(jsontext.compact(self._claude())) > _MAX_CLAUDE_BYTES:
            self.claude_entries = [e for e in self.claude_entries if releases[e.release][1].plugin]
        plugins = (
            NamedDownload(downloads.plugin.name, release, downloads.plugin)
            for release, (_, downloads) in releases.items()
            if downloads.plugin and _CODEX_PLUGIN_NAME.fullmatch(downloads.plugin.name)
        )
        # Codex refuses a plugin that is listed under a name other than the one in its manifest.
        self.codex_entries = [
            entry
            for entry in with_unique_names(plugins, config.publisher)
            if entry.name == entry.download.name
        ]

    def files(self) -> dict[str, bytes]:
        """Return the files that list the plugins, by their paths in the Exchange.

        An empty list is published too, so that hosts learn that the last plugin was withdrawn.
        """
        listing = ArchivedFile(".agents/plugins/marketplace.json", jsontext.pretty(self._codex()))
        repository = bare_repository([listing]).files
        files = {f"{CODEX_MARKETPLACE}/{path}": data for path, data in repository.items()}
        if self.serves_claude:
            files[CLAUDE_MARKETPLACE] = jsontext.compact(self._claude())
        return files

    def _zip_archives(self) -> Iterator[NamedDownload[_ZipArchive]]:
        for release, (card, downloads) in self._releases.items():
            if plugin := downloads.plugin:
                archive = _ZipArchive(plugin.archive_path, plugin.archive.digest, card.description)
                yield NamedDownload(names.slug(plugin.name) or release.id, release, archive)
                continue
            for skill in downloads.skills:
                # Its hooks and servers would run as a plugin's, though its facts don't list them.
                if not skill.has_plugin_parts:
                    archive = _ZipArchive(skill.path, skill.file.digest, skill.description)
                    yield NamedDownload(skill.name, release, archive)

    def _claude(self) -> JsonObject:
        plugins = [
            _entry(name, release, archive.description)
            | {
                "source": {
                    "source": "archive",
                    "url": self.url + archive.path,
                    "sha256": bare(archive.digest),
                }
            }
            for name, release, archive in self.claude_entries
        ]
        return {
            "name": self.name,
            "description": self._config.description or self._config.name,
            "owner": {"name": self._config.name},
            "plugins": plugins,
        }

    def _codex(self) -> JsonObject:
        plugins = [
            _entry(name, release, self._releases[release][0].description)
            | {"source": self._git_source(plugin)}
            for name, release, plugin in self.codex_entries
        ]
        interface = {"displayName": self._config.name}
        return {"name": self.name, "interface": interface, "plugins": plugins}

    def _git_source(self, plugin: PluginDownloads) -> JsonObject:
        return {"source": "url", "url": self.url + plugin.repository_path, "sha": plugin.commit}


def _entry(name: str, release: Coordinate, description: str) -> JsonObject:
    if len(description) > _MAX_DESCRIPTION_LENGTH:
        description = description[: _MAX_DESCRIPTION_LENGTH - 1] + "…"
    return {"name": name, "version": release.version, "description": description or str(release)}
