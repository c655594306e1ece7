"""Time `cartex capsule inspect` beside `acs capsule validate`, as whole processes.

    python tests/benchmarks/capsules.py

Both get the same capsule of ten memories, exported from a real `acs` store, and the store's key.
Both run from bytecode, as installed programs do, even if Cartex is a checkout that holds none.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
RUNS = 21


def run(program, *arguments):
    command = [PROGRAMS / program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True).stdout


def export_capsule(folder):
    def acs(*arguments):
        return json.loads(run("acs", *arguments, "--db", folder / "oacs.db", "--json"))

    acs("init")
    acs("key", "init")
    for number in range(10):
        text = f"Release step {number} needs a backup."
        options = ("--type", "fact", "--depth", 2, "--text", text, "--scope", "ops")
        acs("memory", "commit", acs("memory", "propose", *options)["id"])
    built = acs("context", "build", "--intent", "release", "--scope", "ops")
    path = folder / "capsule.json"
    path.write_text(json.dumps(acs("capsule", "export", built.get("capsule", built)["id"])))
    return path


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        path = export_capsule(folder)
        commands = {
            "cartex": ("capsule", "inspect", path, "--hmac-key", folder / "unlocked.key"),
            "acs": ("capsule", "validate", "--file", path, "--db", folder / "oacs.db"),
        }
        for program, arguments in commands.items():
            run(program, *arguments, "--json")  # Writes the bytecode.
        times = {program: [] for program in commands}
        for _ in range(RUNS):  # In turn, so that other load falls on both alike.
            for program, arguments in commands.items():
                start = time.perf_counter()
                run(program, *arguments, "--json")
                times[program].append((time.perf_counter() - start) * 1000)
    ours, theirs = map(statistics.median, times.values())
    print(f"cartex {ours:.0f} ms, acs {theirs:.0f} ms, ratio {ours / theirs:.2f} (at most 0.50)")
    return int(ours > theirs / 2)


if __name__ == "__main__":
    sys.exit(main())
