"""Say in which folder each host looks for skills. A host is a program that runs an agent."""

from pathlib import Path
from typing import NamedTuple


class HostFolders(NamedTuple):
    """A host's skills folders, relative to a project and to the user's home folder."""

    in_project: str
    in_home: str


HOSTS = {
    "claude": HostFolders(".claude/skills", ".claude/skills"),
    "codex": HostFolders(".agents/skills", ".agents/skills"),
    "cursor": HostFolders(".cursor/skills", ".cursor/skills"),
    "gemini": HostFolders(".gemini/skills", ".gemini/skills"),
    "copilot": HostFolders(".github/skills", ".copilot/skills"),
}


def host_folder(host: str, project: Path | None) -> Path:
    """Return the host's skills folder in `project`, or in the home folder if that is None."""
    folders = HOSTS[host]
    return project / folders.in_project if project else Path.home() / folders.in_home
