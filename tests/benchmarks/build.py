"""Time `cartex build` on large registries, beside the ACX reference's index and site builders.

    python tests/benchmarks/build.py WORK FOLDER... [--sizes 1000,10000,100000]

The text is real: each SKILL.md under the folders is published again and again, under new names.
WORK keeps the registries for the next run. ACX_REFERENCE turns the comparison on, and adds a second
registry: 1,000 exports of the reference's sample agent. Memory is the peak of the proportional set
sizes of all processes together, which only Linux reports.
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
    """(name, description, body), once for each name, less those that the secret scan stops."""
    found = {}
    for path in sorted(path for folder in folders for path in folder.rglob("SKILL.md")):
        with suppress(Refused, OSError):
            text, name = read_skill_text(path.read_bytes()), id_from(path.parent.name)
            if name and text.text("description"):
                skill = name[:56].strip("-"), text.text("description")[:1000], text.body
                cartridge([skill], 0)
                found.setdefault(skill[0], skill)
    return list(found.values()) or sys.exit("There is no SKILL.md under those folders.")


def cartridge(skills, number, version="1.0.0", when=made.WHEN):
    copy, place = divmod(number, len(skills))
    original, description, body = skills[place]
    name = f"{original}-{copy}" if copy else original
    at = Coordinate("cartridge", f"org.example.team{number % PUBLISHERS}", name, version)
    with tempfile.TemporaryDirectory() as scratch:
        description = json.dumps(description, ensure_ascii=False)
        files = {"cartridge.toml": f'tags = ["{original.split("-")[0]}"]'}
        folder = made.skill(Path(scratch), name, files, description=description, body=body)
        options = PackOptions(Identity(at.publisher, at.id, at.version))
        return {at.registry_path: pack(folder, options, made.KEY, when).data}


def file_one(shared, number):
    registry, skills = shared
    made.write(registry, cartridge(skills, number))


def export_one(shared, number):
    registry, sample = shared
    at = Coordinate("cartridge", f"org.example.team{number % PUBLISHERS}", f"a{number}", "1.0.0")
    with tempfile.TemporaryDirectory() as scratch:
        package, file = shutil.copytree(sample, Path(scratch, "agent")), Path(scratch, "a.acx")
        manifest = json.loads((package / "manifest.json").read_bytes())
        made.write(package, {"manifest.json": manifest | {"artifactId": at.id}})
        acx("src/cli.mjs", "export", package, file, "--publisher", at.publisher)
        made.write(registry, {at.registry_path: file.read_bytes()})


def registry_in(folder, material, size, make=file_one):
    registry = folder / "registry"
    if not (folder / "packed").exists():
        list(map_in_processes(make, (registry, material), range(size), [5] * size))
        (folder / "packed").touch()
    return registry


def memory_of(pid):
    """In MiB, with the process's descendants."""
    with suppress(OSError, IndexError):
        own = Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(own) / 1024 + sum(map(memory_of, children))
    return 0


def measured(*command):
    """(seconds, MiB, standard output)."""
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
    """(seconds, MiB, the root's digest)."""
    options = ("--registry", registry, "--out", out, "--json")
    seconds, memory, output = measured(program("cartex"), "build", *options)
    return seconds, memory, json.loads(output)["digest"]


def cold(registry, out):
    shutil.rmtree(out, ignore_errors=True)
    return build(registry, out)


def reference(registry, out):
    tools, node = Path(os.environ["ACX_REFERENCE"], "tools"), recent_node()
    options = ("--registry", registry, "--quiet")
    index = measured(node, tools / "build-registry-index.mjs", *options)
    site = measured(node, tools / "build-static-exchange.mjs", *options, "--out", out)
    (registry / "index.json").unlink()
    shutil.rmtree(out)
    return index[0] + site[0], max(index[1], site[1])


def summary(runs):
    return statistics.median(run[0] for run in runs), max(run[1] for run in runs)


def beside_the_reference(registry, label):
    """In turn, so that the machine's load falls on both alike."""
    out = registry.with_name("exchange")
    runs = [(cold(registry, out), reference(registry, out.with_name("peer"))) for _ in range(PAIRS)]
    (ours, our_memory), (theirs, their_memory) = map(summary, zip(*runs, strict=True))
    print(
        f"1,000 {label}: {ours:.2f} s, {our_memory:.0f} MiB; the reference {theirs:.2f} s, "
        f"{their_memory:.0f} MiB; {theirs / ours:.2f}× as fast (at least 3)",
        flush=True,
    )
    return theirs >= 3 * ours


def from_sources(folder, skills):
    """Each skill is a folder under sources/, which the first build packs."""
    shutil.rmtree(folder, ignore_errors=True)
    registry = made.write(folder / "registry", {"cartex.toml": 'publisher = "org.example"'})
    for name, description, body in skills:
        made.skill(registry / "sources", name, description=json.dumps(description), body=body)
    first = build(registry, folder / "exchange")[0]
    again = summary([build(registry, folder / "exchange") for _ in range(RUNS)])[0]
    print(f"{len(skills)} sources: {first:.2f} s, and with nothing changed {again:.2f} s")


def one_more(registry, addition, label):
    """Each rebuild beside a cold one. The root's digest covers every file, so it stands for all."""
    (path,), runs, out = addition, [], registry.with_name("exchange")
    for _ in range(RUNS):
        shutil.rmtree((registry / path).parent, ignore_errors=True)
        build(registry, out)
        made.write(registry, addition)
        runs.append((build(registry, out), cold(registry, out.with_name("cold"))))
    for folder in (out.with_name("cold"), (registry / path).parent):
        shutil.rmtree(folder)
    same = all(again[2] == fresh[2] for again, fresh in runs)
    (seconds, memory), (cold_seconds, _) = map(summary, zip(*runs, strict=True))
    print(
        f"  {label}: {seconds:.2f} s, {memory:.0f} MiB, {seconds / cold_seconds:.3f} of a cold "
        f"{cold_seconds:.2f} s (at most 0.1), {'the same bytes' if same else 'OTHER BYTES'}"
    )
    return same and seconds <= cold_seconds / 10


def at_each_size(registries):
    """size -> (seconds, MiB). The sizes take turns, as peers do."""
    runs = {size: [] for size in registries}
    for turn in range(RUNS):
        for size, registry in registries.items():
            if size <= 10_000 or turn == 0:
                runs[size].append(cold(registry, registry.with_name("exchange")))
    found = {size: summary(runs[size]) for size in runs}
    for size, (seconds, memory) in found.items():
        print(f"{size:,} cartridges: {seconds:.2f} s, {memory:.0f} MiB", flush=True)
    return found


def without_pages(registry):
    out, config = registry.with_name("exchange"), "site = false\nskills_index = false"
    runs = []
    for _ in range(RUNS):
        made.write(registry, {"cartex.toml": config})
        bare = cold(registry, out)
        (registry / "cartex.toml").unlink()
        runs.append((bare, cold(registry, out)))
    (seconds, memory), (whole, _) = map(summary, zip(*runs, strict=True))
    print(
        f"1,000 with no pages and no skills index: {seconds:.2f} s, {memory:.0f} MiB, "
        f"{seconds / whole:.2f} of the whole build"
    )


def main(work, folders, sizes):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(work / "bytecode")
    os.environ.update(CARTEX_KEY=made.KEY.pem.decode(), SOURCE_DATE_EPOCH="1790000000")
    os.environ["XDG_CACHE_HOME"] = str(work / "cache")
    skills, met = real_skills(folders), []
    print(f"{len(skills)} skills of {statistics.mean(len(s[2]) for s in skills):,.0f} characters")
    cold(registry_in(work / "1", skills, 1), work / "1/exchange")  # Writes the bytecode.
    from_sources(work / "sources", skills)
    if peer := os.environ.get("ACX_REFERENCE"):
        sample = Path(peer, "examples/sample-agent-package")
        exports = registry_in(work / "exports", sample, 1000, export_one)
        met.append(beside_the_reference(exports, "exported agents"))
        met.append(beside_the_reference(registry_in(work / "1000", skills, 1000), "real skills"))
    registries = {size: registry_in(work / str(size), skills, size) for size in sizes}
    if 1000 in sizes:
        without_pages(registries[1000])
    found = at_each_size(registries)
    if 10_000 in sizes:
        seconds, memory = found[10_000]
        met.append(memory < 500)
        if 1000 in sizes:
            print(f"10,000 take {seconds / found[1000][0]:.1f}× the time of 1,000 (at most 12)")
            met.append(seconds <= 12 * found[1000][0])
        later = made.WHEN + timedelta(days=1)
        for label, addition in (
            ("a new artifact", cartridge(skills, 10_000, when=later)),
            ("a new version", cartridge(skills, 5000, "1.1.0", later)),
        ):
            met.append(one_more(registries[10_000], addition, label))
    return int(not all(met))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--sizes", default="1000,10000")
    given = parser.parse_args()
    sys.exit(main(given.work.resolve(), given.folders, list(map(int, given.sizes.split(",")))))
