"""Find a project's lock file, read it, and say where a change to it must be written.

The lock file may be a link, as dotfile managers make them. This module writes nothing.
"""

from pathlib import Path

from cartex.client.install import git_effects
from cartex.client.install.lock_file.lock import LOCK_FILE, ParsedLock, parse_lock
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.paths import path_flaw
from cartex.system.files import located, read_input
from cartex.system.folders import config_folder


def find_work_tree(folder: Path) -> Path | None:
    """Return the top of the git work tree that holds `folder`, if one does."""
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)


def find_project_root() -> Path:
    """Return the nearest folder with a lock file in this git work tree, or else the current one."""
    current = Path.cwd().resolve()
    top = find_work_tree(current) or current
    in_work_tree = (path for path in (current, *current.parents) if path.is_relative_to(top))
    return next((path for path in in_work_tree if (path / LOCK_FILE).exists()), current)


def read_lock(path: Path) -> ParsedLock:
    """Read a lock file. One that doesn't exist has no entries."""
    if not path.exists():
        return ParsedLock({}, [])
    if not path.is_file():  # A link to a terminal or a pipe would block the read for ever.
        raise Refused(error("not-a-file", "A lock file must be a regular file.", str(path)))
    try:
        with located(path):
            return parse_lock(read_input(path))
    except Refused as refusal:
        raise Refused(*refusal.findings, *git_effects.link_as_text_warnings(path)) from None


def require_own_link(lock_path: Path) -> None:
    """Raise `Refused` if a project's lock file is a link that a stranger could have aimed.

    The link must lead to a lock file that exists, and not to the global one. If git tracks the
    link, it must also stay in the work tree.
    """
    target, folder = real_path(lock_path), lock_path.parent
    if target == lock_path:
        return
    top = find_work_tree(folder) or folder
    is_inside = target.is_relative_to(top) and not path_flaw(target.relative_to(top).as_posix())
    is_lock_file = target.is_file() and b'"cartex.lock/' in read_input(target)
    if (
        not is_lock_file
        or target == real_path(config_folder() / LOCK_FILE)
        or (not is_inside and git_effects.tracked_files(folder, LOCK_FILE))
    ):
        message = f"It links to {target}, which is not this project's lock file. Remove the link."
        raise Refused(error("path-unsafe", message, str(lock_path)))
