"""Compare `cartex upstream sync` of 500 skills with git's own fetch plus packing what changed.

    python tests/benchmarks/upstream_sync.py

The repository is local, and each generated skill has six files. In each round some skills change,
and then both sides run: a sync, and `git fetch` in a clone followed by `cartex pack --each` on
copies of the changed skills. The figures are CPU time, child processes included.
"""

import os
import random
import resource
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.outside import run
from support.repository import commit, git

SKILLS = 500
MAX_RATIO = 1.5
"""How many times the cost of the fetch and the packing a sync may take."""


def write_skill(folder, number, revision):
    chance = random.Random(f"{number} {revision}")

    def prose():
        return " ".join(f"word{chance.randrange(5000)}" for _ in range(600))

    files = {f"references/part-{part}.md": prose() for part in range(5)}
    made.skill(folder, f"skill-{number}", files, body=prose())


def cpu_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(changed):
    """Change some skills, and return the cost of a sync, of a fetch, and of packing them."""
    for folder in ("changed", "packed"):
        shutil.rmtree(folder, ignore_errors=True)
    for number in range(changed):
        for folder in ("theirs/skills", "changed"):
            write_skill(Path(folder), number, changed)
    if changed:
        commit("theirs")
    pack = ("cartex", "pack", "--each", "changed", "-o", "packed", "--publisher", "org.example")
    return (
        cpu_seconds("cartex", "upstream", "sync"),
        cpu_seconds("git", "-C", "clone", "fetch"),
        cpu_seconds(*pack) if changed else 0,
    )


def main():
    for name in ("CONFIG", "CACHE", "STATE", "DATA"):
        os.environ[f"XDG_{name}_HOME"] = str(Path(name).absolute())
    os.environ["CARTEX_KEY"] = made.KEY.pem.decode()
    git("init", "-q", "theirs")
    for number in range(SKILLS):
        write_skill(Path("theirs/skills"), number, "first")
    commit("theirs")
    url = Path("theirs").absolute().as_uri()
    costs = {
        SKILLS: (
            cpu_seconds("cartex", "upstream", "add", "theirs", url),
            cpu_seconds("git", "clone", "--bare", url, "clone"),
            cpu_seconds(
                *("cartex", "pack", "--each", "theirs/skills", "-o", "packed"),
                *("--publisher", "org.example"),
            ),
        )
    }
    git("config", "remote.origin.fetch", "+refs/heads/*:refs/heads/*", cwd="clone")
    costs |= {changed: measure(changed) for changed in (50, 5, 0)}
    for changed, (sync, fetch, pack) in costs.items():
        print(f"{changed} changed: sync {sync:.2f} s; fetch {fetch:.2f} s, pack {pack:.2f} s")
    # With no change there is nothing to pack, and a sync costs what starting Cartex does.
    return int(
        any(pack and sync > MAX_RATIO * (fetch + pack) for sync, fetch, pack in costs.values())
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(main())
