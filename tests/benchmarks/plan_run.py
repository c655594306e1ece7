"""Measure what `plan run` spends on a step, apart from the journal's writes.

Each figure is the difference between a plan of 600 steps and one of 100, which leaves out the
start. The processor time is the runner's, with the check and the SDK. The elapsed time has the
server's share too.
"""

import os
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cartex.agent.plan_run.journal_file import JournalFile
from cartex.cli.main import main as cartex
from support.bank import RUN, calls, server, set_up, step

TARGET_MS = 5
SHAPES = {
    "chain": lambda n: step(f"s{n}", f"s{n - 1}", {"value": f"$s{n - 1}.id"}),
    "fan": lambda n: step(f"s{n}", "s0"),
    "one lock": lambda n: step(f"s{n}", "s0", locks="account"),
}


def clocks():
    return time.process_time(), time.perf_counter()


def measure(shape, size):
    """Return the processor and elapsed seconds of a run, less those spent writing the journal."""
    writes, append = [], JournalFile.append

    def timed_append(journal, record):
        start = clocks()
        append(journal, record)
        writes.append([now - then for now, then in zip(clocks(), start, strict=True)])

    with tempfile.TemporaryDirectory() as folder, chdir(folder), open(os.devnull, "w") as nowhere:
        os.environ["XDG_STATE_HOME"] = folder
        set_up(step("s0"), *map(shape, range(1, size)), servers={"bank": server() | {"env": {}}})
        JournalFile.append, start = timed_append, clocks()
        with redirect_stdout(nowhere), redirect_stderr(nowhere), suppress(SystemExit):
            cartex(list(RUN))
        JournalFile.append, end = append, clocks()
        assert len(calls()) == size
    return [end[i] - start[i] - sum(write[i] for write in writes) for i in (0, 1)]


def main():
    measure(SHAPES["chain"], 2)  # This imports the SDK.
    slowest = 0
    for name, shape in SHAPES.items():
        small, large = measure(shape, 100), measure(shape, 600)
        processor, elapsed = ((b - a) * 1000 / 500 for a, b in zip(small, large, strict=True))
        print(f"{name:9} {processor:5.2f} ms of processor time a step, {elapsed:5.2f} ms elapsed")
        slowest = max(slowest, processor)
    return slowest > TARGET_MS


if __name__ == "__main__":
    sys.exit(main())
