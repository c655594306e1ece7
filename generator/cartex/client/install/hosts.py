"""Where each agent host looks for skills."""

from pathlib import Path

_SHARED = ".agents/skills"
HOSTS = {
    "claude": (".claude/skills", ".claude/skills"),
    "codex": (_SHARED, _SHARED),
    "cursor": (".cursor/skills", ".cursor/skills"),
    "gemini": (".gemini/skills", ".gemini/skills"),
    "copilot": (".github/skills", ".copilot/skills"),
}
"""(under a project, under the home folder)."""


def host_folder(host: str, project: Path | None) -> Path:
    in_project, at_home = HOSTS[host]
    return project / in_project if project else Path.home() / at_home
