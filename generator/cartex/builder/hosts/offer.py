"""Decide what an Exchange offers to other installers, and give the commands that install it.

A withdrawn release is never offered. Any other has a discovery index of its own. Only the current
versions are in the index of the whole Exchange, and in the marketplaces. This module does no I/O.
"""

import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote

from cartex.builder.hosts.downloads import Downloads
from cartex.builder.hosts.marketplace import CLAUDE_MARKETPLACE, CODEX_MARKETPLACE, Marketplace
from cartex.builder.hosts.skills_index import index_file, page_folder
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.exchange.merkle import Entry
from cartex.registry.layout import Config
from cartex.registry.survey import Survey


class InstallCommands(NamedTuple):
    """The shell lines with which one installer gets a release. They are quoted, ready to paste."""

    installer: str
    """Its name for people: "Claude Code", "Codex" or "npx skills"."""
    lines: tuple[str, ...]


class HostOffer:
    """All that one build publishes for other installers, given every release's downloads."""

    def __init__(
        self, survey: Survey, config: Config, downloads: Mapping[Coordinate, Downloads]
    ) -> None:
        self._config = config
        self._url = config.url.rstrip("/") + "/" if config.url else None
        self._offered = {
            coordinate: downloads[coordinate]
            for coordinate, release in survey.releases.items()
            if release.lifecycle.status != "withdrawn"
        }
        self._current = {
            release.coordinate: (release.card, downloads[release.coordinate])
            for release in survey.current_releases()
        }
        self._marketplace = market = Marketplace(self._url or "", config, self._current)
        self._claude_names = adjacency((item.release, item.name) for item in market.claude_entries)
        self._codex_names = adjacency((item.release, item.name) for item in market.codex_entries)

    def install_commands(self, release: Coordinate) -> list[InstallCommands]:
        """Return the commands for each installer that can get this very release.

        The list is empty if the registry's settings have no `url`.
        """
        commands = []
        if claude_names := self._claude_names.get(release):
            lines = self._plugin_lines("claude", CLAUDE_MARKETPLACE, "install", claude_names)
            commands.append(InstallCommands("Claude Code", lines))
        if codex_names := self._codex_names.get(release):
            lines = self._plugin_lines("codex", CODEX_MARKETPLACE, "add", codex_names)
            commands.append(InstallCommands("Codex", lines))
        if self._url and self._offered.get(release, Downloads()).skills:
            address = shlex.quote(self._url + quote(page_folder(release)))
            commands.append(InstallCommands("npx skills", (f"npx skills add {address}",)))
        return commands

    def _plugin_lines(
        self, program: str, path: str, verb: str, plugins: list[str]
    ) -> tuple[str, ...]:
        market = self._marketplace
        return (
            shlex.join([program, "plugin", "marketplace", "add", market.url + path]),
            *(shlex.join([program, "plugin", verb, f"{name}@{market.name}"]) for name in plugins),
        )

    def downloads(self) -> Iterator[tuple[Coordinate, str, Entry]]:
        """Yield each file that is made from one release, after that release and the file's path."""
        for release, (skills, plugin, index) in self._offered.items():
            if index:
                yield release, *index
            for archive in skills:
                yield release, archive.path, archive.file
            if plugin and release in self._claude_names:
                yield release, plugin.archive_path, plugin.archive
            if plugin and release in self._codex_names:
                for path, entry in plugin.repository_files.items():
                    yield release, path, entry

    def list_files(self) -> dict[str, bytes]:
        """Return the whole Exchange's discovery index and its marketplaces, by their paths."""
        if not self._config.skills_index:
            return {}
        current = [
            (release, archive)
            for release in self._current
            for archive in self._offered[release].skills
        ]
        path, index = index_file("", current, self._config.publisher)
        return {path: index} | (self._marketplace.files() if self._url else {})
