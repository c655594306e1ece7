"""Commit what `add` wrote, so that the next run finds it and doesn't sign it anew."""

from cartex.core.base.messages import count
from cartex.registry.layout import Registry
from cartex.registry.ledger import ACX_FILE, OWN_FILE
from cartex.system.git import Git


def commit_additions(registry: Registry) -> int:
    """The number of releases committed. Those that an interrupted run left are among them."""
    git = Git(registry.root)
    head = git.head()
    changes, tracked = git.changes(head), git.tracked(head)
    new = [path for path in registry.artifact_paths() if path not in tracked]
    if paths := new + [name for name in (ACX_FILE, OWN_FILE) if name in changes]:
        git.commit(paths, "\n".join([f"Add {count(len(new), 'signed release')}", "", *new[:200]]))
    return len(new)
