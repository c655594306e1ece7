"""Time `cartex mcp` on an Exchange of 1,000 skills, through a plain client over stdio.

    python tests/benchmarks/mcp_server.py WORK SKILLS...

The skills are those in the SKILLS folders, repeated under other names if there are too few. Each
query is the start of a skill's description. The server is ready when it has listed its tools. Beside
each time is the server's own CPU time, on Linux, which a busy machine changes less.
"""

import itertools
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

import cartex
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.review.secrets.scan import scan_json
from support import made
from support.mcp_client import plain_client

SIZE, STARTS, QUERIES = 1000, 5, 200
MAX_READY_MS, MAX_SEARCH_MS = 1000, 20


def real_skills(folders):
    for path in sorted(path for folder in folders for path in Path(folder).rglob("SKILL.md")):
        with suppress(cartex.Refused, OSError):
            text = read_skill_text(path.read_bytes())
            description = " ".join(text.text("description").split())[:1000]
            if description and not scan_json({"text": [description, text.body]}):
                yield description, text.body


def build(work, skills):
    made.write(work, {"registry/cartex.toml": 'publisher = "org.example"\nsite = false'})
    for number, (description, body) in enumerate(skills):
        text = {"description": f">-\n  {description}", "body": body}
        made.skill(work / "registry/sources", f"skill-{number}", **text)
    made.build_exchange(work, work / "registry")


def cpu_ms(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e6


def timed(request, tool, **arguments):
    start, cpu = time.perf_counter(), cpu_ms(request.pid)
    result = request("tools/call", name=tool, arguments=arguments)["result"]
    assert not result["isError"], result
    return (time.perf_counter() - start) * 1000, cpu_ms(request.pid) - cpu


def report(what, samples):
    wall, cpu = zip(*samples, strict=True)
    slowest = quantiles(wall, n=20, method="inclusive")[-1]
    print(f"{what}: {median(wall):.1f} ms (CPU {median(cpu):.1f}), 95th percentile {slowest:.1f}")
    return median(wall)


def sdk_import():
    start, before = time.perf_counter(), os.times()
    script = "import gc, os; gc.disable(); import mcp; os._exit(0)"
    subprocess.run([sys.executable, "-c", script], check=True)
    return (time.perf_counter() - start) * 1000, (sum(os.times()[2:4]) - sum(before[2:4])) * 1000


def main(work, folders):
    for name in ("CONFIG", "CACHE", "STATE"):
        os.environ[f"XDG_{name}_HOME"] = str(work / name)
    skills = list(itertools.islice(itertools.cycle(real_skills(folders)), SIZE))
    if not (work / "exchange").exists():
        build(work, skills)
    queries = [" ".join(text.split()[:8]) for text, _ in random.Random(0).sample(skills, QUERIES)]
    ready, first, imports = [], [], []
    for _ in range(STARTS):
        imports.append(sdk_import())
        start = time.perf_counter()
        with plain_client("--in", work / "exchange") as request:
            request("tools/list")
            ready.append(((time.perf_counter() - start) * 1000, cpu_ms(request.pid)))
            first.append(timed(request, "search", query=queries[0]))
    with plain_client("--in", work / "exchange") as request:
        for query in queries[: QUERIES // 2]:
            timed(request, "search", query=query)
        warm = [timed(request, "search", query=query) for query in queries[QUERIES // 2 :]]
        reads = [timed(request, "read_skill", name=f"org.example/skill-{n}") for n in range(20)]
    report("importing the SDK alone", imports)
    is_ready_in_time = report("ready", ready) <= MAX_READY_MS
    report("first search", first)
    is_search_in_time = report("warm search, for a new query", warm) <= MAX_SEARCH_MS
    report("read_skill", reads)
    return 0 if is_ready_in_time and is_search_in_time else "A target was missed."


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
