"""How long `cartex where` takes over 1,000 projects. The target is five seconds.

    python tests/benchmarks/where.py

Each project has five locked skills of three files, and twenty folders of its own.
"""

import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.outside import run

PROJECTS, TARGET_SECONDS = 1000, 5


def make_fleet(top):
    registry, first = top / "registry", top / "fleet/0"
    made.write(registry, {"cartex.toml": f'publisher = "{made.PUBLISHER}"\nsite = false\n'})
    for number in range(5):
        made.skill(registry / "sources", f"skill-{number}", {"a.md": "A.", "scripts/b.sh": "true"})
    run("cartex", "build", "--registry", registry, "--out", top / "exchange")
    made.write(first, {f"src/part-{number}/main.py": "" for number in range(20)})
    names = [f"{made.PUBLISHER}/skill-{number}" for number in range(5)]
    run("cartex", "install", *names, "--from", top / "exchange", "--host", "claude", cwd=first)
    for number in range(1, PROJECTS):
        shutil.copytree(first, top / f"fleet/{number}", copy_function=os.link)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(top):
    os.environ["CARTEX_KEY"] = made.KEY.pem.decode()
    for kind in ("CONFIG", "CACHE", "STATE"):
        os.environ[f"XDG_{kind}_HOME"] = str(top / kind)
    make_fleet(top)
    started, cpu_before = time.perf_counter(), cpu_seconds()
    output = run("cartex", "where", f"{made.PUBLISHER}/skill-0@^1", top / "fleet").stdout
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu_before
    assert output.count("as signed") == PROJECTS
    print(f"{PROJECTS:,} projects: {seconds:.1f} s, and {cpu:.1f} s of CPU time")
    return int(cpu > TARGET_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(main(Path(name)))
