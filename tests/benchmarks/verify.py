"""Time `cartex verify` beside the ACX reference and beside `sha256sum`, as whole processes.

    [ACX_REFERENCE=DIR] [ACX_NODE=PROGRAM] python tests/benchmarks/verify.py

DIR is a checkout of lboel/acx; without it, that comparison is skipped. Both verify a cartridge from
its registry. The large cartridge holds one skill, with one file of 200 MB of noise.
Cartex runs from bytecode, as an installed program does, even if it is a checkout that holds none.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cartex.author.cartridge_file import Draft, with_signature
from cartex.core.artifacts.cartridge.artifact import Cartridge
from support import made
from support.outside import SAMPLES, program, recent_node

MB = 1_000_000


def write_large_cartridge(folder):
    noise = random.Random(0).randbytes(200 * MB)
    # Not through `pack`, whose secret scan would take longer than all that is timed.
    draft = Draft.of(Cartridge(made.packed(made.skill(folder))))
    draft.files["rom/skills/review/assets/weights.bin"] = noise
    unsigned, path = draft.to_bytes(), folder / "large.acx"
    path.write_bytes(with_signature(unsigned, Cartridge(unsigned), made.KEY, made.WHEN))
    return path


def measure(command):
    """Milliseconds, and peak memory in bytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    elapsed = (time.perf_counter() - start) * 1000
    if status:
        sys.exit(f"This failed: {' '.join(map(str, command))}")
    return elapsed, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def compare(path, peer, runs):
    """Cartex's median time, the peer's, and Cartex's greatest peak memory."""
    commands = ([program("cartex"), "verify", path], [*peer, path])
    # In turn, so that other load falls on both alike. The first round writes the bytecode.
    rounds = [[measure(command) for command in commands] for _ in range(runs + 1)][1:]
    ours, theirs = zip(*rounds, strict=True)
    medians = (statistics.median(elapsed for elapsed, _ in side) for side in (ours, theirs))
    return *medians, max(peak for _, peak in ours)


def small_holds(reference):
    folders = (SAMPLES / "acx-registry", reference / "registry")
    path = next((path for folder in folders for path in sorted(folder.rglob("*.acx"))), None)
    if path is None:
        sys.exit(f"There is no cartridge in {' or '.join(map(str, folders))}.")
    ours, theirs, _ = compare(path, [recent_node(), reference / "src/cli.mjs", "verify"], 31)
    print(
        f"A real cartridge: cartex {ours:.0f} ms, the ACX reference {theirs:.0f} ms, "
        f"{theirs / ours:.2f} times as fast (at least 2)"
    )
    return theirs >= 2 * ours


def large_holds(folder):
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts at its parent's.
        path = pool.submit(write_large_cartridge, folder).result()
    size = path.stat().st_size
    ours, theirs, peak = compare(path, [program("sha256sum")], 5)
    print(
        f"{size / MB:.0f} MB: cartex {ours:.0f} ms, sha256sum {theirs:.0f} ms, "
        f"ratio {ours / theirs:.2f} (at most 2)\n"
        f"{size / MB:.0f} MB: peak memory {peak / MB:.0f} MB, "
        f"{peak / size:.2f} times the file (under 2.5)"
    )
    return ours <= 2 * theirs and peak < 2.5 * size


def main():
    reference = os.environ.get("ACX_REFERENCE")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        if not reference:
            print("A real cartridge: skipped, because ACX_REFERENCE is not set.")
        results = [not reference or small_holds(Path(reference)), large_holds(folder)]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
