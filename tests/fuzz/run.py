"""Fuzz one reader: `python tests/fuzz/run.py TARGET --seconds N`. It needs `pip install atheris`.

A run goes on past a fault, and keeps one input for each place that fails. `--replay FILE` runs such
an input again. libFuzzer itself ends the run on a hang or past 1 GiB, and keeps that input too.
"""

import argparse
import os
import random
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

NAMES = (
    *("cartridge", "json", "yaml", "frontmatter", "formula", "query", "shard", "oci"),
    *("policy", "facts", "lock", "plugin", "servers", "signature", "journal", "memory"),
)
HANG_SECONDS = 20


def fuzz(name, seconds, folder):
    import atheris

    with atheris.instrument_imports(include=["cartex", "tarfile"]):
        target = import_module("fuzz.targets").TARGETS[name]
        seeds = target.seeds()
        for seed in seeds:  # Modules that are imported on first use get instrumented too.
            target.read(seed)
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    faults, runs = set(), 0
    deadline, cpu_before = time.monotonic() + seconds, time.process_time()

    def one(data):
        nonlocal runs
        runs += 1
        try:
            target.read(data)
        except Exception as problem:
            frames = traceback.extract_tb(problem.__traceback__)
            frame = next((f for f in reversed(frames) if "/cartex/" in f.filename), frames[-1])
            fault = f"{type(problem).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if fault not in faults:
                faults.add(fault)
                (folder / fault).write_bytes(data)
                print(f"FAULT {folder / fault}: {problem!r:.200}", flush=True)
        if time.monotonic() > deadline:
            cpu = time.process_time() - cpu_before
            print(f"{name}: {runs:,} runs, {cpu:.0f} CPU seconds, {len(faults)} faults", flush=True)
            os._exit(bool(faults))  # libFuzzer never returns, and takes an exception for a crash.

    def mutate(data, most, seed):
        chance = random.Random(seed)
        changed = target.mutate(data, chance, lambda part: atheris.Mutate(part, len(part) + 64))
        return (atheris.Mutate(data, most) if changed is None else changed)[:most]

    flags = [
        f"-max_len={max(4096, 2 * max(map(len, seeds)))}",
        f"-timeout={HANG_SECONDS}",
        "-rss_limit_mb=1024",
        f"-artifact_prefix={folder}/",
    ]
    atheris.Setup([sys.argv[0], str(corpus), *flags], one, custom_mutator=mutate)
    atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=NAMES)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--out", type=Path, help="for the corpus and faults; a new one by default")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    options = parser.parse_args()
    if options.replay:
        import_module("fuzz.targets").TARGETS[options.target].read(options.replay.read_bytes())
    else:
        folder = options.out or Path(tempfile.mkdtemp(prefix=f"fuzz-{options.target}-"))
        fuzz(options.target, options.seconds, folder)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1])
    main()
