"""Compare an Exchange's size, and the time of a build in CI, with those of Cartex 0.1.

    CARTEX_0_1=/path/to/its/cartex python tests/benchmarks/site_cost.py WORK FOLDER... [--every N]

The registry's sources are the whole skill folders under the given folders, with their scripts and
references: one of each name, or every Nth of those. One that either version refuses is left out.
If ACX_REFERENCE names a checkout of the ACX reference, its builders are timed too.

Programs that are compared run alternately. The time on the clock decides the targets, so use an
idle machine. Processor time, which is steadier on a busy one, is printed beside it.
"""

import argparse
import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.outside import program, recent_node

SETTINGS = 'publisher = "org.example"\nurl = "https://skills.example.org/"\n'
PARTS = {
    "data/artifacts/": "cartridges",
    ".well-known/": "zips",
    "artifacts/": "release pages",
    "catalog/": "list pages",
    "data/search/": "search",
    "runtime/": "runtime",
    "": "the rest",
}


def timed(*commands):
    """Run the commands in turn, and return their seconds on the clock and on the processor."""

    def now():
        return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = now()
    for command in commands:
        done = subprocess.run(list(map(str, command)), capture_output=True)
        assert done.returncode == 0, (command, done.stderr[-2000:])
    return [end - begin for begin, end in zip(start, now(), strict=True)]


def build(cartex, registry, out, *options):
    return timed([cartex, "build", "--registry", registry, "--out", out, *options])


def build_without_cache(cartex, registry, out):
    for folder in (out, os.environ["XDG_CACHE_HOME"]):
        shutil.rmtree(folder, ignore_errors=True)
    return build(cartex, registry, out)


def build_with_acx(registry, out):
    tools, node = Path(os.environ["ACX_REFERENCE"], "tools"), recent_node()
    options = ("--registry", registry, "--quiet")
    seconds = timed(
        [node, tools / "build-registry-index.mjs", *options],
        [node, tools / "build-static-exchange.mjs", *options, "--out", out],
    )
    (registry / "index.json").unlink()
    shutil.rmtree(out)
    return seconds


def remove_what_acx_refuses(registry):
    """The reference stops at any text that looks like a private key, even in a skill's example."""
    script = Path(os.environ["ACX_REFERENCE"], "tools/build-registry-index.mjs")
    command = [recent_node(), script, "--registry", registry, "--quiet"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    refused = set(re.findall(r"cartridges/org\.example/[^/]+", errors))
    for folder in refused:
        shutil.rmtree(registry / folder)
    (registry / "index.json").unlink(missing_ok=True)
    print(f"The ACX reference refuses {len(refused)}, which are left out of its comparison.")


def make_registries(programs, work, folders, every):
    """Return a registry for each program, in which that program has packed the same sources."""
    skills = {}
    for path in sorted(path for folder in folders for path in folder.rglob("SKILL.md")):
        if not path.is_symlink() and len(list(path.parent.rglob("SKILL.md"))) == 1:
            skills.setdefault(path.parent.name, path.parent)
    registries, refused = [work / "old/registry", work / "new/registry"], set()
    for cartex, registry in zip(programs, registries, strict=True):
        made.write(registry, {"cartex.toml": SETTINGS})
        for name in list(skills)[::every]:
            shutil.copytree(
                skills[name], registry / "sources" / name, ignore_dangling_symlinks=True
            )
        done = subprocess.run(
            [cartex, "add", "--registry", registry, "--json"], capture_output=True
        )
        lines = map(json.loads, done.stdout.splitlines())
        refused |= {Path(line["path"]).name for line in lines if line["action"] == "refused"}
    for registry in registries:
        for name in refused:
            shutil.rmtree(registry / "sources" / name)
            shutil.rmtree(registry / "cartridges/org.example" / name, ignore_errors=True)
    return registries


def sizes_of(folder):
    """Return the bytes of the files in each of `PARTS`."""
    sizes = Counter()
    for file in filter(Path.is_file, folder.rglob("*")):
        path = file.relative_to(folder).as_posix()
        sizes[next(PARTS[start] for start in PARTS if path.startswith(start))] += (
            file.stat().st_size
        )
    return sizes


def report_size(label, sizes, reference, unit=("MB", 1e6)):
    parts = ", ".join(f"{part} {sizes[part] / unit[1]:.1f}" for part in PARTS.values())
    ratio = sizes.total() / reference.total()
    print(f"{label}: {sizes.total() / unit[1]:.1f} {unit[0]}, {ratio:.2f} ({parts})", flush=True)
    return ratio


def compare_sizes(programs, registries, out):
    """Print the sites' sizes, and return whether this version's is at most 0.7 of the old one's."""

    def site(cartex, registry):
        build_without_cache(cartex, registry, out)
        return sizes_of(out)

    old = site(programs[0], registries[0])
    report_size("0.1", old, old)
    report_size("Now, from the cartridges that 0.1 packed", site(programs[1], registries[0]), old)
    return report_size("Now, from the same sources", site(programs[1], registries[1]), old) <= 0.7


def compare_further_versions(programs, registries, out):
    """Add a line to every fifth skill, and print what each new version adds to the site."""
    growth = []
    for cartex, registry in zip(programs, registries, strict=True):
        build(cartex, registry, out)
        before, changed = sizes_of(out), sorted(registry.glob("sources/*/SKILL.md"))[::5]
        for path in changed:
            path.write_bytes(path.read_bytes() + b"\nRead it twice.\n")
        build(cartex, registry, out, "--bump")
        growth.append(sizes_of(out) - before)
    for label, sizes in zip(("0.1", "now"), growth, strict=True):
        report_size(f"A further version, {label}", sizes, growth[0], ("kB", 1e3 * len(changed)))


def compare_times(label, ours, theirs, runs):
    """Print the median times of two functions, and return the ratio of those on the clock."""
    results = [[*ours(), *theirs()] for _ in range(runs)]
    clock, cpu, peer_clock, peer_cpu = map(statistics.median, zip(*results, strict=True))
    print(
        f"{label}: {clock:.2f} s against {peer_clock:.2f} s, {clock / peer_clock:.2f}; "
        f"processor {cpu:.2f} s against {peer_cpu:.2f} s, {cpu / peer_cpu:.2f}",
        flush=True,
    )
    return clock / peer_clock


def main(work, folders, every, runs):
    """Run every comparison, and return 1 if a target was missed."""
    work = work / "site-cost"
    shutil.rmtree(work, ignore_errors=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(CARTEX_KEY=made.KEY.pem.decode(), PYTHONPYCACHEPREFIX=str(work / "bytecode"))
    os.environ.update(XDG_CACHE_HOME=str(work / "cache"), XDG_STATE_HOME=str(work / "state"))
    old, new = programs = os.environ["CARTEX_0_1"], program("cartex")
    registries = make_registries(programs, work, folders, every)
    registry, out, other_out = registries[0], work / "site", work / "other-site"
    count, size = len(os.listdir(registry / "sources")), sizes_of(registry / "sources").total()
    print(f"{count} skills, {size / 1e6:.1f} MB of sources")
    targets_met = [compare_sizes(programs, registries, out)]

    ratio = compare_times(
        "No cache, nothing changed, beside 0.1 (at most 0.5)",
        lambda: build_without_cache(new, registry, out),
        lambda: build_without_cache(old, registry, other_out),
        runs,
    )
    targets_met.append(ratio <= 0.5)
    copy = shutil.copytree(registry, work / "copy")  # Each version needs a cache of its own.
    for arguments in [(new, copy, out), (new, copy, out), (old, registry, other_out)]:
        build(*arguments)
    compare_times(
        "With the cache, beside 0.1",
        lambda: build(new, copy, out),
        lambda: build(old, registry, other_out),
        runs,
    )
    if "ACX_REFERENCE" in os.environ:
        bare = work / "bare"
        shutil.copytree(
            registry, bare, ignore=lambda folder, _: ["sources"] * (folder == str(registry))
        )
        remove_what_acx_refuses(bare)
        ratio = compare_times(
            "No cache and no sources, beside the ACX reference (at most 1)",
            lambda: build_without_cache(new, bare, out),
            lambda: build_with_acx(bare, work / "acx-site"),
            runs,
        )
        targets_met.append(ratio <= 1)
    compare_further_versions(programs, registries, out)
    return int(not all(targets_met))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    sys.exit(main(given.work.resolve(), given.folders, given.every, given.runs))
