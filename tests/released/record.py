"""Record what a released commit writes and offers, in a folder named after the commit."""

import argparse
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))  # The tests' folder, as under pytest.

from released import history, json_output, more_history, stored
from released.site_urls import site_urls, turn_site_on
from support import made
from support.outside import run
from support.repository import git

NEW_YEAR_2026 = 1767225600
A_DAY_LATER = NEW_YEAR_2026 + 24 * 60 * 60


def runner(checkout, root, start):
    """Return a function that runs the checkout's `cartex` in `root`, a minute later each time."""
    times = itertools.count(start, 60)

    def cartex(line, cwd=".", status=0):
        environment = stored.device_environment(root) | {
            "CARTEX_KEY": made.KEY.pem.decode(),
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


def record_files(checkout, write_files, target):
    with TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        write_files(runner(checkout, root, NEW_YEAR_2026), root)
        for path in filter(Path.is_file, root.rglob("*")):
            if any(text in path.read_bytes() for text in (b"PRIVATE KEY", os.fsencode(root))):
                sys.exit(f"{path.relative_to(root)} holds a private key or a local path.")
        shutil.copytree(root, target)


def script_output(checkout, name, *arguments):
    """Run one of this folder's scripts on the checkout's code."""
    python = checkout / ".venv/bin/python"
    return json.loads(run(python, "-I", "-B", stored.HERE / name, *arguments).stdout)


def finding_codes(checkout):
    """A test of the release holds its manual's list equal to the codes in its source."""
    page = (checkout / "site/docs/reference/findings.md").read_text()
    return sorted(re.findall(r"^\| `([a-z0-9-]+)` \|", page, re.MULTILINE))


def json_keys(checkout, files, scenario):
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        restore = partial(stored.restore, files, scratch / "stored")
        with json_output.prepared(scenario, restore, scratch) as (root, addresses):
            cartex = runner(checkout, root, A_DAY_LATER)
            steps = [json_output.parse(line) for line in json_output.SCENARIOS[scenario]]
            for step in steps:
                output = cartex(step["command"].format(**addresses), step["folder"], step["status"])
                step["keys"] = json_output.key_paths(output)
            return steps


def urls(checkout, files):
    with TemporaryDirectory() as temporary:
        root = stored.restore(files, Path(temporary).resolve() / "stored")
        turn_site_on(root)
        runner(checkout, root, A_DAY_LATER)("build --out site")
        return site_urls(root / "site")


def record_offered(checkout, files, target):
    lists = {
        "python-names": script_output(checkout, "python_names.py", files / "artifacts"),
        "commands": script_output(checkout, "commands.py"),
        "json-keys": {name: json_keys(checkout, files, name) for name in json_output.SCENARIOS},
        "finding-codes": finding_codes(checkout),
        "site-urls": urls(checkout, files),
    }
    for name, content in lists.items():
        made.write(target, {f"{name}.json": json.dumps(content, indent=1, sort_keys=True) + "\n"})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "commit", help="the released commit, or `next` for formats that no release has yet"
    )
    parser.add_argument("checkout", type=Path, help="a checkout of it, after `make setup`")
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    if arguments.commit == "next":
        record_files(checkout, more_history.write_files, stored.HERE / "next/more-files")
        return
    commit = git("rev-parse", f"{arguments.commit}^{{commit}}", cwd=checkout)
    changes = git("--no-optional-locks", "status", "--porcelain", "-uno", cwd=checkout)
    if changes or git("rev-parse", "HEAD", cwd=checkout) != commit:
        sys.exit(f"{checkout} is not an unchanged checkout of {arguments.commit}.")
    folder = stored.HERE / commit[:7]
    if not (folder / "files").exists():
        record_files(checkout, history.write_files, folder / "files")
        record_files(checkout, more_history.write_files, folder / "more-files")
    if not (folder / "offered").exists():
        record_offered(checkout, folder / "files", folder / "offered")


if __name__ == "__main__":
    main()
