"""Commit what is new in a registry to git, for `add --commit` and `upstream sync --commit`.

A registry's CI job signs new releases from source folders. It must commit them, because the next
job starts from a fresh checkout and would otherwise sign them again.

This module runs git in the registry's folder. It never pushes.
"""

from cartex.core.base.messages import count
from cartex.registry.layout import UPSTREAMS, Registry
from cartex.registry.ledger import ACX_STATUS_FILE, CARTEX_STATUS_FILE
from cartex.registry.upstreams.synced import STATE_FILE
from cartex.system.git import Git


def commit_additions(registry: Registry) -> int:
    """Commit the new releases and any changed status file, and return the number of releases.

    Every release that is not in the last commit counts, including those that an interrupted run
    left.
    """
    git = Git(registry.root)
    head = git.head()
    changes, tracked = git.changes(head), git.tracked(head)
    new = [path for path in registry.artifact_paths() if path not in tracked]
    paths = new + [name for name in (ACX_STATUS_FILE, CARTEX_STATUS_FILE) if name in changes]
    if paths:
        subject = f"Add {count(len(new), 'signed release')}"
        git.commit(paths, "\n".join([subject, "", *new[:200]]))
    return len(new)


def commit_sync(registry: Registry) -> bool:
    """Commit what a sync changed, even files that git ignores. Return whether there was any."""
    git, folder = Git(registry.root), registry.root / UPSTREAMS
    head = git.head()
    written = [*folder.glob("*/[!.]*.acx"), *folder.glob(f"*/{STATE_FILE}")]
    paths = {path.relative_to(registry.root).as_posix() for path in written} - git.tracked(head)
    paths |= {path for path in git.changes(head) if path.startswith(f"{UPSTREAMS}/")}
    if paths:
        git.commit(sorted(paths), "Sync the upstreams")
    return bool(paths)
