"""Say in which folders each host looks for skills. A host is a program that runs an agent.

This module reads the environment variables that move a host's folder, and touches no file.
"""

import os
from pathlib import Path
from typing import NamedTuple


class HostFolders(NamedTuple):
    """A host's skills folders, relative to a project and to the user's home folder."""

    in_project: str
    in_home: str
    variable: str | None = None
    """The environment variable that moves the user's folder, if there is one."""
    in_variable: str = "skills"
    """The user's folder, relative to the folder that the variable names."""
    loads_plugins: bool = False
    """Whether the host loads a whole plugin that lies in one of these folders."""

    def user_folder(self) -> Path:
        """Return the folder of the skills that are installed for the user as a whole."""
        if self.variable and (moved := os.environ.get(self.variable, "").strip()):
            return Path(os.path.expanduser(moved), self.in_variable)
        return Path.home() / self.in_home

    @property
    def user_folder_text(self) -> str:
        """The user's folder on any machine, in a shell's notation: `${VARIABLE:-~/.host}/skills`."""
        default = f"~/{self.in_home}"
        if not self.variable:
            return default
        base = default.removesuffix(f"/{self.in_variable}")
        return f"${{{self.variable}:-{base}}}/{self.in_variable}"


_XDG = "XDG_CONFIG_HOME"
HOSTS = {
    "amp": HostFolders(".agents/skills", ".config/agents/skills", _XDG, "agents/skills"),
    "antigravity": HostFolders(".agents/skills", ".gemini/antigravity/skills"),
    "augment": HostFolders(".augment/skills", ".augment/skills"),
    "claude": HostFolders(
        ".claude/skills", ".claude/skills", "CLAUDE_CONFIG_DIR", loads_plugins=True
    ),
    "cline": HostFolders(".agents/skills", ".agents/skills"),
    "codex": HostFolders(".agents/skills", ".agents/skills"),
    "continue": HostFolders(".continue/skills", ".continue/skills"),
    "copilot": HostFolders(".github/skills", ".copilot/skills", "COPILOT_HOME"),
    "cursor": HostFolders(".cursor/skills", ".cursor/skills"),
    "droid": HostFolders(".agents/skills", ".factory/skills"),
    "gemini": HostFolders(".gemini/skills", ".gemini/skills", "GEMINI_CLI_HOME", ".gemini/skills"),
    "goose": HostFolders(".goose/skills", ".config/goose/skills", _XDG, "goose/skills"),
    "hermes": HostFolders(".hermes/skills", ".hermes/skills", "HERMES_HOME"),
    "junie": HostFolders(".junie/skills", ".junie/skills"),
    "kilo": HostFolders(".agents/skills", ".kilo/skills"),
    "kiro": HostFolders(".kiro/skills", ".kiro/skills", "KIRO_HOME"),
    "opencode": HostFolders(".agents/skills", ".config/opencode/skills", _XDG, "opencode/skills"),
    "openhands": HostFolders(".openhands/skills", ".openhands/skills"),
    "qwen": HostFolders(".qwen/skills", ".qwen/skills", "QWEN_HOME"),
    "roo": HostFolders(".roo/skills", ".roo/skills"),
    "trae": HostFolders(".trae/skills", ".trae/skills"),
    "vibe": HostFolders(".vibe/skills", ".vibe/skills", "VIBE_HOME"),
    "windsurf": HostFolders(".windsurf/skills", ".codeium/windsurf/skills"),
    "zed": HostFolders(".agents/skills", ".agents/skills"),
}


def host_folder(host: str, project: Path | None) -> Path:
    """Return the host's skills folder in `project`, or the user's if that is None."""
    return project / HOSTS[host].in_project if project else HOSTS[host].user_folder()
