"""Write a folder's path in a lock file so that it holds on another machine, and read it back.

| In the lock file | Means |
|---|---|
| `.claude/skills`, `../exchange` | Relative to the lock file |
| `~/skills` | In the home folder of whoever reads it |
| `${CLAUDE_CONFIG_DIR:-~/.claude}/skills` | A host's user folder, wherever its variable puts it |
| `/mnt/shared/exchange` | Itself. It is written only where none of the others applies |

A lock file may be a stranger's, so no variable is expanded but in the exact texts of `hosts`.
"""

import os
from pathlib import Path

from cartex.client.install.hosts import HOSTS

_HOST_BY_TEXT = {host.user_folder_text: host for host in HOSTS.values()}


def real_path(path: Path | str) -> Path:
    """Return the absolute path with its links resolved. It need not exist."""
    return Path(os.path.realpath(path))


def follows_variable(text: str) -> bool:
    """Return whether an environment variable decides where a lock file's path leads."""
    return text in _HOST_BY_TEXT and text.startswith("$")


def depends_on_user(text: str) -> bool:
    """Return whether a lock file's path leads to another place for each user."""
    return text.startswith("~/") or follows_variable(text)


def write_path(path: Path, root: Path | None, work_tree: Path | None) -> str:
    """Return a real path as the lock file of the project at `root`, or the global one, writes it."""
    if root is None or not path.is_relative_to(work_tree or root):
        for text, host in _HOST_BY_TEXT.items():
            if path == real_path(host.user_folder()):
                return text
        home = real_path(Path.home())
        shared = root and next((top for top in root.parents if path.is_relative_to(top)), None)
        if path.is_relative_to(home) and (shared is None or home.is_relative_to(shared)):
            return f"~/{path.relative_to(home).as_posix()}"
        if shared is None or shared == shared.parent:
            return path.as_posix()
    text = Path(os.path.relpath(path, root)).as_posix()
    return f"./{text}" if depends_on_user(text) else text


def read_path(text: str, lock_folder: Path) -> Path:
    """Return the place on this machine that a lock file's path stands for."""
    if host := _HOST_BY_TEXT.get(text):
        return host.user_folder()
    return Path.home() / text[2:] if text.startswith("~/") else lock_folder / text


def in_own_home(folder: Path) -> Path:
    """Return this user's folder in place of a host's user folder in someone else's home.

    Cartex's first release wrote such absolute paths in the global lock file.
    """
    if not folder.is_relative_to(real_path(Path.home())):
        for host in HOSTS.values():
            if folder.as_posix().endswith(f"/{host.in_home}"):
                return real_path(host.user_folder())
    return folder
