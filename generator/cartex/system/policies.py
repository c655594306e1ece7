"""Find and read the policy files that apply on this device. This module writes nothing.

A policy that exists but can't be read is never skipped: it refuses, and says why.
"""

import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS
from cartex.core.policy.evaluator import Policies, Policy
from cartex.system.folders import config_folder
from cartex.system.settings import refuse_misnamed

POLICY_FILE = "cartex-policy.toml"


def load_policies(root: Path | None) -> Policies:
    """Return the system's and the user's policies, and those of the project or registry at `root`.

    `root` is None for a global install. Raise `Refused` if any of the files can't be read.
    """
    folders = [*_system_folders(), config_folder(), *(_folders_in_checkout(root) if root else ())]
    return read_policies_in(folders)


def load_own_policies(root: Path) -> Policies:
    """Return the policies in the checkout at `root`, without the user's and the system's."""
    return read_policies_in(_folders_in_checkout(root))


def read_policies_in(folders: list[Path]) -> Policies:
    """Return the policies of those of `folders` that have one. Raise as `load_policies` does."""
    paths = dict.fromkeys(folder / POLICY_FILE for folder in folders)
    return Policies(tuple(read_policy(path) for path in paths if _is_present(path)))


def read_policy(path: Path) -> Policy:
    """Read one policy file. Raise `Refused` if it is missing, unreadable or invalid."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Reading a pipe would block for ever.
            raise _unreadable(path, "It is not a regular file")
        with path.open("rb") as file:
            return Policy.parse(file.read(LIMITS.policy_bytes + 1), str(path))
    except OSError as problem:
        raise _unreadable(path, problem.strerror) from None


def _system_folders() -> Iterator[Path]:
    """Yield the folders for a policy that binds every user.

    `XDG_CONFIG_DIRS` can add to them but not replace them, since any user can set it.
    """
    if sys.platform == "win32":
        import platformdirs

        yield platformdirs.site_config_path("cartex", appauthor=False)
    elif sys.platform == "darwin":
        yield Path("/Library/Application Support/cartex")
    if os.name == "posix":
        yield from (Path("/etc/cartex"), Path("/etc/xdg/cartex"))
    for base in os.environ.get("XDG_CONFIG_DIRS", "").split(os.pathsep):
        if os.path.isabs(base):
            yield Path(base, "cartex")


def _folders_in_checkout(root: Path) -> list[Path]:
    """Return `root` and the folders above it in its git work tree, outermost first.

    So a lock file in a subfolder doesn't escape the policy at the top of the repository.
    """
    root = root.resolve()
    folders = [root, *root.parents]
    top = next((depth for depth, path in enumerate(folders) if os.path.lexists(path / ".git")), 0)
    return folders[top::-1]


def _is_present(path: Path) -> bool:
    """Return whether anything has this name, even a broken link. Refuse if that is unknown."""
    refuse_misnamed(path)
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as problem:
        raise _unreadable(path, problem.strerror) from None
    return True


def _unreadable(path: Path, cause: str | None) -> Refused:
    from cartex.core.policy.model import invalid_policy

    return invalid_policy(Refused(error("unreadable", f"{cause}.", str(path))), str(path))
