"""Measure what a policy adds to an install, in processor time.

    python tests/benchmarks/policy_install.py FOLDER-OF-SKILLS...

Each folder is built into an Exchange, from which a project installs every skill. The policy is the
manual's starter policy, less what it would refuse here, so that both runs write the same files.
Each figure is the least of several runs, made in turn with and without the policy.
"""

import json
import os
import resource
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.outside import run

TARGET, RUNS = 0.10, int(os.environ.get("RUNS", "5"))
POLICY = '[deny]\nfacts = ["download-and-run", "hidden-text", "hook"]\n'
CARTEX = (sys.executable, "-m", "cartex")


def publish(work, skills):
    """Build an Exchange, and return its folder and the skills that the policy allows."""
    made.write(work, {"registry/cartex.toml": 'publisher = "org.example"\nsite = false'})
    os.environ["CARTEX_KEY"] = made.KEY.pem.decode()
    pack = ("pack", skills, "--each", "-o", work / "packed", "--publisher", "org.example")
    run(*CARTEX, *pack, status=None)
    run(*CARTEX, "add", *(work / "packed").glob("*.acx"), "--registry", work / "registry")
    exchange = made.build_exchange(work, work / "registry")
    policy = made.write(work, {"starter.toml": POLICY}) / "starter.toml"
    files = sorted((work / "registry").rglob("*.acx"))
    reports = run(*CARTEX, "inspect", *files, "--policy", policy, "--json", status=None).stdout
    allowed = [report for report in map(json.loads, reports.splitlines()) if report["ok"]]
    # A plugin is left out, because it holds the same skills again.
    lone_skills = (report for report in allowed if not report["contents"].get("plugin"))
    # Two skills of one name can't be installed in one folder.
    by_name = {report["contents"]["skills"][0]["name"]: report["id"] for report in lone_skills}
    return exchange, [f"org.example/{name}" for name in by_name.values()]


def seconds(project, arguments, has_policy, removed):
    for path in (project / "skills", *removed):
        shutil.rmtree(path, ignore_errors=True)
    (project / "cartex-policy.toml").unlink(missing_ok=True)
    if has_policy:
        made.write(project, {"cartex-policy.toml": POLICY})
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*CARTEX, "install", *arguments, cwd=project)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(work, skills):
    """Print each case's times, and return whether all of them meet the target."""
    device = [work / name for name in ("CONFIG", "CACHE", "STATE")]
    os.environ.update({f"XDG_{folder.name}_HOME": str(folder) for folder in device})
    exchange, names = publish(work, skills)
    (project := work / "project").mkdir()
    place, shares = ("--from", exchange, "--dir", "skills"), []
    for label, arguments, removed in (
        ("one skill by name", (names[0], *place), device),
        (f"{len(names)} by name", (*names, *place), device),
        ("their lock, on a new device", (), device),
        ("their lock, again", (), ()),
    ):
        runs = [[seconds(project, arguments, p, removed) for p in (0, 1)] for _ in range(RUNS)]
        without, with_policy = map(min, zip(*runs, strict=True))
        shares.append(with_policy / without - 1)
        print(
            f"{skills.name}, {label}: {without:.2f} s, then {with_policy:.2f} s, {shares[-1]:+.0%}"
        )
    return max(shares) < TARGET


def main(folders):
    results = []
    for folder in folders:
        with tempfile.TemporaryDirectory() as work:
            results.append(measure(Path(work), folder.resolve()))
    return 0 if all(results) else f"A policy added {TARGET:.0%} or more."


if __name__ == "__main__":
    sys.exit(main(list(map(Path, sys.argv[1:]))))
