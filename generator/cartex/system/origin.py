"""Which codebase a folder belongs to."""

import subprocess
from pathlib import Path

from cartex.core.findings import Unreachable

_QUESTIONS = (
    ("config", "--get", "remote.origin.url"),
    ("rev-list", "--max-parents=0", "HEAD", "--"),
)


def origin_of(folder: Path) -> str | None:
    """The git origin's address, or failing that the first commit."""
    for question in _QUESTIONS:
        try:
            done = subprocess.run(["git", *question], cwd=folder, capture_output=True)
        except FileNotFoundError:
            raise Unreachable("This needs git, which is not installed.") from None
        if done.returncode == 0 and done.stdout.strip():
            return min(done.stdout.decode(errors="replace").strip().splitlines())
    return None
