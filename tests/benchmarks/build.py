"""Measure the time and memory of `cartex build` on large registries, and check its targets.

    python tests/benchmarks/build.py WORK FOLDER... [--sizes 1000,10000,100000]

The text is real: each SKILL.md under the folders is published many times, under new names. The
registries and the built sites are written under WORK, and the registries are kept for the next run.

If ACX_REFERENCE names a checkout of the ACX reference implementation, its builders are run under
Node for comparison, on the real skills and on 1,000 exports of its own sample agent. There is no
target for that comparison. Memory is the peak sum of all the processes' proportional set sizes,
which only Linux reports.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cartex.author.pack import PackOptions, pack
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused
from cartex.core.base.names import id_from
from cartex.core.reports import Identity
from cartex.system.parallel import map_in_processes
from support import made
from support.outside import acx, program, recent_node

PUBLISHERS, RUNS, PAIRS = 200, 3, 5


def real_skills(folders):
    """Return (name, description, body) for each distinct skill that passes the secret scan."""
    by_name = {}
    for path in sorted(path for folder in folders for path in folder.rglob("SKILL.md")):
        with suppress(Refused, OSError):
            text, name = read_skill_text(path.read_bytes()), id_from(path.parent.name)
            if name and text.text("description"):
                skill = name[:56].strip("-"), text.text("description")[:1000], text.body
                cartridge([skill], 0)
                by_name.setdefault(skill[0], skill)
    return list(by_name.values()) or sys.exit("There is no SKILL.md under those folders.")


def cartridge(skills, number, version="1.0.0", when=made.WHEN):
    """Pack and sign the cartridge with this number, and return {its registry path: its bytes}."""
    copy, place = divmod(number, len(skills))
    original, description, body = skills[place]
    name = f"{original}-{copy}" if copy else original
    coordinate = Coordinate("cartridge", f"org.example.team{number % PUBLISHERS}", name, version)
    with tempfile.TemporaryDirectory() as scratch:
        description = json.dumps(description, ensure_ascii=False)
        files = {"cartridge.toml": f'tags = ["{original.split("-")[0]}"]'}
        folder = made.skill(Path(scratch), name, files, description=description, body=body)
        options = PackOptions(Identity(coordinate.publisher, coordinate.id, coordinate.version))
        return {coordinate.registry_path: pack(folder, options, made.KEY, when).data}


def write_cartridge(shared, number):
    """Add one real skill to the registry."""
    registry, skills = shared
    made.write(registry, cartridge(skills, number))


def write_acx_export(shared, number):
    """Add one cartridge to the registry, exported from the sample agent by the ACX reference."""
    registry, sample = shared
    coordinate = Coordinate(
        "cartridge", f"org.example.team{number % PUBLISHERS}", f"a{number}", "1.0.0"
    )
    with tempfile.TemporaryDirectory() as scratch:
        package, file = shutil.copytree(sample, Path(scratch, "agent")), Path(scratch, "a.acx")
        manifest = json.loads((package / "manifest.json").read_bytes())
        made.write(package, {"manifest.json": manifest | {"artifactId": coordinate.id}})
        acx("src/cli.mjs", "export", package, file, "--publisher", coordinate.publisher)
        made.write(registry, {coordinate.registry_path: file.read_bytes()})


def ensure_registry(folder, material, size, make=write_cartridge):
    """Return the registry of `size` releases in `folder`, and fill it with `make` if it is new."""
    registry = folder / "registry"
    if not (folder / "packed").exists():
        list(map_in_processes(make, (registry, material), range(size), [5] * size))
        (folder / "packed").touch()
    return registry


def memory_of(pid):
    """Return the memory that a process and its descendants use, in MiB."""
    with suppress(OSError, IndexError):
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(own) / 1024 + sum(map(memory_of, children))
    return 0


def measure(*command):
    """Run a command, and return its seconds, its peak MiB and its standard output."""
    os.sync()
    peak, ended, start = [0], threading.Event(), time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(list(map(str, command)), **pipes)

    def watch():
        while not ended.wait(0.25):
            peak.append(memory_of(process.pid))

    threading.Thread(target=watch).start()
    (output, errors), seconds = process.communicate(), time.perf_counter() - start
    ended.set()
    assert process.returncode == 0, (command, errors)
    return seconds, max(peak), output


def build(registry, out):
    """Run `cartex build`, and return its seconds, its peak MiB and the root's digest."""
    options = ("--registry", registry, "--out", out, "--json")
    seconds, memory, output = measure(program("cartex"), "build", *options)
    return seconds, memory, json.loads(output)["digest"]


def uncached_build(registry, out):
    """Remove the output, which makes its cache unusable, and build."""
    shutil.rmtree(out, ignore_errors=True)
    return build(registry, out)


def reference_build(registry, out):
    """Run the ACX reference's index and site builders, and return their seconds and peak MiB."""
    tools, node = Path(os.environ["ACX_REFERENCE"], "tools"), recent_node()
    options = ("--registry", registry, "--quiet")
    index = measure(node, tools / "build-registry-index.mjs", *options)
    site = measure(node, tools / "build-static-exchange.mjs", *options, "--out", out)
    (registry / "index.json").unlink()
    shutil.rmtree(out)
    return index[0] + site[0], max(index[1], site[1])


def median_and_peak(runs):
    """Return the median time and the highest memory of several runs."""
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs)


def compare_with_reference(registry, label):
    """Print the figures of both builders. They alternate, so that other load slows both alike."""
    out = registry.with_name("exchange")
    runs = [
        (uncached_build(registry, out), reference_build(registry, out.with_name("peer")))
        for _ in range(PAIRS)
    ]
    (ours, our_memory), (theirs, their_memory) = map(median_and_peak, zip(*runs, strict=True))
    print(
        f"1,000 {label}: {ours:.2f} s, {our_memory:.0f} MiB; the reference {theirs:.2f} s, "
        f"{their_memory:.0f} MiB; {theirs / ours:.2f}× as fast",
        flush=True,
    )


def measure_sources(folder, skills):
    """Print the time to pack and build skills from sources/, and to build again with no change."""
    shutil.rmtree(folder, ignore_errors=True)
    registry = made.write(folder / "registry", {"cartex.toml": 'publisher = "org.example"'})
    for name, description, body in skills:
        made.skill(registry / "sources", name, description=json.dumps(description), body=body)
    first = build(registry, folder / "exchange")[0]
    again = median_and_peak([build(registry, folder / "exchange") for _ in range(RUNS)])[0]
    print(f"{len(skills)} sources: {first:.2f} s, and with nothing changed {again:.2f} s")


def measure_rebuild(registry, addition, label):
    """Compare a rebuild after one new release with an uncached build. Return True if on target.

    The two must write the same bytes. Their roots' digests show that, since a root covers every file.
    """
    (path,), runs, out = addition, [], registry.with_name("exchange")
    for _ in range(RUNS):
        shutil.rmtree((registry / path).parent, ignore_errors=True)
        build(registry, out)
        made.write(registry, addition)
        runs.append((build(registry, out), uncached_build(registry, out.with_name("cold"))))
    for folder in (out.with_name("cold"), (registry / path).parent):
        shutil.rmtree(folder)
    same = all(again[2] == fresh[2] for again, fresh in runs)
    (seconds, memory), (uncached_seconds, _) = map(median_and_peak, zip(*runs, strict=True))
    print(
        f"  {label}: {seconds:.2f} s, {memory:.0f} MiB, {seconds / uncached_seconds:.3f} of a cold "
        f"{uncached_seconds:.2f} s (at most 0.1), {'the same bytes' if same else 'OTHER BYTES'}"
    )
    return same and seconds <= uncached_seconds / 10


def measure_sizes(registries):
    """Return {size: (seconds, MiB)} for uncached builds. The sizes are run alternately."""
    runs = {size: [] for size in registries}
    for turn in range(RUNS):
        for size, registry in registries.items():
            if size <= 10_000 or turn == 0:
                runs[size].append(uncached_build(registry, registry.with_name("exchange")))
    results = {size: median_and_peak(runs[size]) for size in runs}
    for size, (seconds, memory) in results.items():
        print(f"{size:,} cartridges: {seconds:.2f} s, {memory:.0f} MiB", flush=True)
    return results


def measure_without_pages(registry):
    """Print the figures of a build that writes neither pages nor the skills index."""
    out, config = registry.with_name("exchange"), "site = false\nskills_index = false"
    runs = []
    for _ in range(RUNS):
        made.write(registry, {"cartex.toml": config})
        bare = uncached_build(registry, out)
        (registry / "cartex.toml").unlink()
        runs.append((bare, uncached_build(registry, out)))
    (seconds, memory), (whole, _) = map(median_and_peak, zip(*runs, strict=True))
    print(
        f"1,000 with no pages and no skills index: {seconds:.2f} s, {memory:.0f} MiB, "
        f"{seconds / whole:.2f} of the whole build"
    )


def main(work, folders, sizes):
    """Run every measurement, and return 1 if a target was missed."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
    os.environ.update(CARTEX_KEY=made.KEY.pem.decode(), SOURCE_DATE_EPOCH="1790000000")
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    skills, targets_met = real_skills(folders), []
    print(f"{len(skills)} skills of {statistics.mean(len(s[2]) for s in skills):,.0f} characters")
    # This build is not measured. It compiles the bytecode that the others use.
    uncached_build(ensure_registry(work / "1", skills, 1), work / "1/exchange")
    measure_sources(work / "sources", skills)
    if reference_folder := os.environ.get("ACX_REFERENCE"):
        sample = Path(reference_folder, "examples/sample-agent-package")
        exports = ensure_registry(work / "exports", sample, 1000, write_acx_export)
        compare_with_reference(exports, "exported agents")
        compare_with_reference(ensure_registry(work / "1000", skills, 1000), "real skills")
    registries = {size: ensure_registry(work / str(size), skills, size) for size in sizes}
    if 1000 in sizes:
        measure_without_pages(registries[1000])
    results = measure_sizes(registries)
    if 10_000 in sizes:
        seconds, memory = results[10_000]
        targets_met.append(memory < 500)
        if 1000 in sizes:
            print(f"10,000 take {seconds / results[1000][0]:.1f}× the time of 1,000 (at most 12)")
            targets_met.append(seconds <= 12 * results[1000][0])
        later = made.WHEN + timedelta(days=1)
        for label, addition in (
            ("a new artifact", cartridge(skills, 10_000, when=later)),
            ("a new version", cartridge(skills, 5000, "1.1.0", later)),
        ):
            targets_met.append(measure_rebuild(registries[10_000], addition, label))
    return int(not all(targets_met))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sizes", default="1000,10000")
    given = parser.parse_args()
    sys.exit(main(given.work.resolve(), given.folders, list(map(int, given.sizes.split(",")))))
