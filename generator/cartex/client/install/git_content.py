"""Read the skills and plugins of a git repository, as content to install. Nobody signed them.

A repository is untrusted input. `git_reader` fetches it, and this module finds in its files what
`cartex pack` would. It writes nothing.
"""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cartex.author.collection import Collection, plugin_id
from cartex.author.conform import name_errors, read_skill
from cartex.author.discover import SkillFolder
from cartex.author.licenses import LicenseFiles
from cartex.author.plugins.find import PluginFolder, root_plugin
from cartex.client.install.content import InstallContent, unsigned_content
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock_file.lock import GitEntry
from cartex.core.base.findings import Finding, Refused, error, errors_in, refuse_errors
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import listing, suggestion
from cartex.core.base.names import id_from
from cartex.core.review.folder import PlainFile, PlainFolder
from cartex.system.git_export import ExportedCommit

GitMember = SkillFolder | PluginFolder


class GitContent(NamedTuple):
    """One skill or plugin at one commit."""

    path: str
    """Its folder in the repository, or "." for the top."""
    folder: PlainFolder
    content: InstallContent


def path_of(member: GitMember) -> str:
    """Return a skill's or plugin's folder in the repository, as the lock file writes it."""
    return member.prefix.removesuffix("/") or "."


def id_of(member: GitMember) -> str:
    """Return the id under which a skill or plugin is locked. Raise `Refused` if it is unreadable."""
    if isinstance(member, PluginFolder):
        return plugin_id(member)
    return id_from(read_skill(member).name) or "skill"


@dataclass(frozen=True)
class GitCommit:
    """The skills and plugins of one commit."""

    exported: ExportedCommit
    collection: Collection

    @property
    def members(self) -> list[GitMember]:
        """Every skill, and then every plugin."""
        return [member.folder for member in (*self.collection.skills, *self.collection.plugins)]

    @property
    def default_members(self) -> list[GitMember]:
        """The plugin that the whole repository is, or else every skill."""
        plugin = root_plugin([each for each in self.members if isinstance(each, PluginFolder)])
        return [plugin] if plugin else [member.folder for member in self.collection.skills]

    def read(self, member: GitMember) -> GitContent:
        """Read a member. Raise `Refused` if it can't be installed whole and safely."""
        is_plugin = isinstance(member, PluginFolder)
        findings: list[Finding] = self.exported.omitted_under(member.prefix) + member.findings
        if isinstance(member, PluginFolder):
            name, files, generated = member.name, member.tree.files, member.generated
            findings += member.tree.findings_under("")
        else:
            name, files, generated = read_skill(member).name, member.files, {}
        refuse_errors(findings + name_errors(member.prefix, files))
        LIMITS.enforce("cartridge_objects", len(files), "The number of files")
        LIMITS.enforce("cartridge_bytes", sum(f.size for f in files.values()), "Their size")
        plain = {path: PlainFile(file.read(), file.executable) for path, file in files.items()}
        folder = PlainFolder(name, plain | {path: PlainFile(d) for path, d in generated.items()})
        license = self._licenses.license_of(path_of(member), folder.card.license)
        content = unsigned_content(
            folder, id_of(member), self.exported.commit, is_plugin=is_plugin, license=license
        )
        return GitContent(path_of(member), folder, content)

    def read_chosen(self, names: Sequence[str], failures: list[Failure]) -> Iterator[GitContent]:
        """Read the members with these names or paths, or the default ones if none is given.

        One that is missing, ambiguous or faulty is added to `failures`.
        """
        chosen = [] if names else self.default_members
        if not names and not chosen:
            hint = f" Name a plugin with --skill: {listing(self._by_id)}." if self._by_id else ""
            nothing = error("nothing-to-pack", f"The repository has no skill.{hint}")
            raise Refused(nothing, *errors_in(self.collection.findings))
        for name in names:
            with recording_failure(name, failures):
                chosen += [member for member in self._named(name) if member not in chosen]
        by_id: dict[str, list[GitMember]] = {}
        for member in chosen:
            with recording_failure(path_of(member), failures):
                by_id.setdefault(id_of(member), []).append(member)
        for name, members in by_id.items():
            with recording_failure(name, failures):
                if len(members) > 1:
                    paths = listing(f"./{path_of(member)}" for member in members)
                    message = f"Several folders have this name. Give one to --skill: {paths}."
                    raise Refused(error("name-collision", message, name))
                yield self.read(members[0])

    @cached_property
    def _licenses(self) -> LicenseFiles:
        return LicenseFiles(self.collection.tree)

    @cached_property
    def _by_id(self) -> dict[str, list[GitMember]]:
        by_id: dict[str, list[GitMember]] = {}
        for member in self.members:
            with suppress(Refused):  # It is reported if it is chosen.
                by_id.setdefault(id_of(member), []).append(member)
        return dict(sorted(by_id.items()))

    def _named(self, name: str) -> list[GitMember]:
        """Return what a name or path means. A skill wins over a plugin of the same name."""
        by_id = [] if "/" in name else self._by_id.get(id_from(name) or "", [])
        skills: list[GitMember] = [member for member in by_id if isinstance(member, SkillFolder)]
        by_path = [member for member in self.members if path_of(member) == posixpath.normpath(name)]
        if matches := skills or by_id or by_path[-1:]:
            return matches
        hint = suggestion(name, self._by_id) or f" It has: {listing(self._by_id) or 'none'}."
        message = f"The repository has no such skill or plugin.{hint}"
        raise Refused(error("release-unknown", message, name), *errors_in(self.collection.findings))

    def read_locked(self, entry: GitEntry) -> GitContent:
        """Read the skill or plugin that is where a lock entry says, whatever its content is now."""
        for member in self.members:
            is_same_kind = isinstance(member, PluginFolder) == entry.plugin
            if is_same_kind and path_of(member) == entry.path and id_of(member) == entry.id:
                return self.read(member)
        message = (
            f"The commit {self.exported.commit[:12]} has nothing of this name in {entry.path}. "
            "If it was moved or renamed, uninstall it, and install it again."
        )
        raise Refused(error("release-unknown", message, entry.owner))
