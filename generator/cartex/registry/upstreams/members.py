"""Find the skills and plugins that an upstream's settings select in one of its commits.

This module writes the commit's files to a temporary folder, and reads them there.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cartex import __version__
from cartex.author.collection import Collection, CollectionMember, collection_of
from cartex.author.discover import SETTINGS_FILE, SkillFolder, find_skills
from cartex.author.licenses import LicenseFiles
from cartex.author.plugins.find import PluginFolder, find_plugins
from cartex.author.tree import SourceFile, SourceTree, read_tree
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, info
from cartex.registry.upstreams.listing import Upstream
from cartex.registry.upstreams.synced import SyncedMember
from cartex.system.git_export import CommittedFile, export, list_files, repository_name
from cartex.system.git_remote import RemoteRepository


class UpstreamMember(NamedTuple):
    """A skill or a plugin in a commit."""

    packable: CollectionMember
    record: SyncedMember


class UpstreamCommit:
    """The files of one commit, and the members that are selected among them."""

    def __init__(
        self,
        upstream: Upstream,
        remote: RemoteRepository,
        commit: str,
        folder: Path,
        files: dict[str, CommittedFile],
    ) -> None:
        self.upstream = upstream
        self._committed = files
        self.files = export(remote, commit, self._committed, folder)
        tree = read_tree(self.files.folder)
        self.licenses = LicenseFiles(tree)
        self.collection = _selected(tree, upstream)
        self._settings = settings_hash(upstream)
        self.members = [
            UpstreamMember(member, self._record(member.folder))
            for member in (*self.collection.skills, *self.collection.plugins)
        ]

    def findings(self) -> list[Finding]:
        """Return a warning or a note for each thing that is left out, and belongs to no member."""
        prefixes = tuple(member.packable.folder.prefix for member in self.members)
        omitted = [
            finding
            for path, finding in self.files.omitted.items()
            if not path.startswith(prefixes) and self.upstream.selects(path)
        ]
        return [
            replace(finding, severity="warning") if finding.severity == "error" else finding
            for finding in (*omitted, *self.collection.findings)
        ]

    def _record(self, folder: SkillFolder | PluginFolder) -> SyncedMember:
        """Describe a member. Its fingerprint comes from git's hashes, so no file is read."""
        tree, path = self.collection.tree, path_of(folder.prefix)
        is_plugin = isinstance(folder, PluginFolder)
        own = folder.tree.files if isinstance(folder, PluginFolder) else folder.files
        settings_files = {SETTINGS_FILE, folder.prefix + SETTINGS_FILE} & tree.files.keys()
        others = {
            name: tree.files[name] for name in (*self.licenses.nearest(path), *settings_files)
        }
        inputs = (
            self._settings,
            [(name, self._as_committed(file)) for name, file in own.items()],
            [(name, self._as_committed(file)) for name, file in sorted(others.items())],
            folder.manifest if isinstance(folder, PluginFolder) else None,
            folder.findings,
            self.files.omitted_under(folder.prefix),
            # Settings can name other files to pack, so with them every commit counts as a change.
            self.files.commit if settings_files else None,
        )
        return SyncedMember(
            kind="plugin" if is_plugin else "skill",
            path=path,
            name=folder.name,
            fingerprint=sha256_hex(ascii(inputs).encode()),
        )

    def _as_committed(self, file: SourceFile) -> CommittedFile | None:
        path = file.real.as_posix().removeprefix(f"{self.files.folder.as_posix()}/")
        return self._committed.get(path)


@contextmanager
def open_commit(
    upstream: Upstream,
    remote: RemoteRepository,
    commit: str,
    files: dict[str, CommittedFile] | None = None,
) -> Iterator[UpstreamCommit]:
    """Yield a commit that was fetched, or only its `files`. They exist until the block ends."""
    files = list_files(remote, commit) if files is None else files
    with tempfile.TemporaryDirectory(prefix="cartex-git-") as temporary:
        folder = Path(temporary, repository_name(upstream.url))
        yield UpstreamCommit(upstream, remote, commit, folder, files)


def settings_hash(upstream: Upstream) -> str:
    """Return a hash of all that decides what a commit gives, other than its files."""
    return sha256_hex(ascii((__version__, upstream.to_json())).encode())


def path_of(prefix: str) -> str:
    """Return a folder's path without its final slash, or "." for the root."""
    return prefix.rstrip("/") or "."


def _selected(tree: SourceTree, upstream: Upstream) -> Collection:
    """Return the selected skills, and the selected plugins that hold no other skill."""
    skill_files = {
        path: path_of(path.rpartition("/")[0])
        for path in tree.files
        if path.rpartition("/")[2].lower() == "skill.md"
    }
    selected = set(filter(upstream.selects, skill_files.values()))
    # Skills are hidden before the search, or an unselected copy could be chosen over a selected one.
    hidden = {
        path
        for path, folder in skill_files.items()
        if folder not in selected and selected.isdisjoint(map(str, PurePosixPath(folder).parents))
    }
    visible = {path: file for path, file in tree.files.items() if path not in hidden}
    skills, findings = find_skills(replace(tree, files=visible))
    found, marketplace_findings = find_plugins(tree)
    plugins = []
    for plugin in filter(lambda each: upstream.selects(path_of(each.prefix)), found):
        if hidden.isdisjoint(plugin.prefix + path for path in plugin.tree.files):
            plugins.append(plugin)
        else:
            message = f"The plugin {plugin.name} is left out, because it holds an excluded skill."
            findings.append(info("left-out", message, path_of(plugin.prefix)))
    return collection_of(tree, skills, plugins, findings + marketplace_findings)
