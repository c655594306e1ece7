"""Record what a released commit writes and offers, in a folder named after the commit."""

import argparse
import itertools
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))  # The tests' folder, as under pytest.

from released import history, stored
from support.repository import git

NEW_YEAR_2026 = 1767225600


def runner(checkout, root):
    """Return a function that runs the checkout's `cartex` in `root`, a minute later each time."""
    times = itertools.count(NEW_YEAR_2026, 60)

    def cartex(line, cwd=".", status=0):
        environment = stored.device_environment(root) | {
            "PATH": os.environ["PATH"],
            "PYTHONDONTWRITEBYTECODE": "1",
            "SOURCE_DATE_EPOCH": str(next(times)),
        }
        command = [checkout / ".venv/bin/cartex", *shlex.split(line)]
        done = subprocess.run(
            command, cwd=root / cwd, env=environment, capture_output=True, text=True
        )
        if done.returncode != status:
            sys.exit(f"`cartex {line}` exited {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    return cartex


def record_files(checkout, target):
    with TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        history.write_files(runner(checkout, root), root)
        for path in filter(Path.is_file, root.rglob("*")):
            if any(text in path.read_bytes() for text in (b"PRIVATE KEY", os.fsencode(root))):
                sys.exit(f"{path.relative_to(root)} holds a private key or a local path.")
        shutil.copytree(root, target)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the released commit")
    parser.add_argument("checkout", type=Path, help="a checkout of it, after `make setup`")
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    commit = git("rev-parse", f"{arguments.commit}^{{commit}}", cwd=checkout)
    changes = git("--no-optional-locks", "status", "--porcelain", "-uno", cwd=checkout)
    if changes or git("rev-parse", "HEAD", cwd=checkout) != commit:
        sys.exit(f"{checkout} is not an unchanged checkout of {arguments.commit}.")
    folder = stored.HERE / commit[:7]
    if not (folder / "files").exists():
        record_files(checkout, folder / "files")


if __name__ == "__main__":
    main()
