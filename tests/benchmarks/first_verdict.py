"""Time the workbench's first verdict in Chromium beside stock Pyodide evaluating `1+1`.

    python tests/benchmarks/first_verdict.py

Each run has a new browser, so nothing is cached, and is timed from the start of navigation. Both
run Python in a module worker, served from loopback. A size is that of every file requested before
the result, each gzipped. Last, the workbench is given a cartridge of 200 MB.
"""

import gzip
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from verify import MB, write_large_cartridge

from browser.conftest import QUIET
from cartex.builder.serve import MEDIA_TYPES
from support import made
from support.outside import ROOT, program
from support.web import Reply, scripted

RUNS = 5
PYODIDE = ROOT / "wasm/node_modules/pyodide"
CARTRIDGE = "data/artifacts/cartridges/org.example.starter/code-review/1.0.0/cartridge.acx"
INTACT = "[data-integrity=intact]"
STOCK = {
    "index.html": """<body><script>
        new Worker("worker.js", { type: "module" }).onmessage = ({ data }) => {
          document.body.dataset.sum = data;
        };</script>""",
    "worker.js": """import { loadPyodide } from "./pyodide.mjs";
        postMessage((await loadPyodide()).runPython("1+1"));""",
}
WATCH = """window.shown = new Promise((resolve) => new MutationObserver(() => {
    if (document.querySelector("%s")) resolve([performance.now(), Date.now() / 1000]);
}).observe(document, { subtree: true, childList: true, attributes: true }));"""


@contextmanager
def new_page(playwright):
    with playwright.chromium.launch(executable_path=program("chromium"), args=QUIET) as browser:
        page = browser.new_page()
        page.wait_for_timeout(1000)  # Until the browser's own start-up is over.
        yield page


@contextmanager
def serving(folder):
    """Its URL, and a list that gains the time and the file of each request."""
    requests = []

    def answer(request):
        path = folder / request.path.lstrip("/")
        if not path.is_file():
            return Reply(404)
        requests.append((time.time(), path))
        media_type = MEDIA_TYPES.get(path.suffix, "application/octet-stream")
        return Reply(body=path.read_bytes(), headers={"content-type": media_type})

    with scripted(answer) as server:
        yield server.url, requests


def visit(playwright, folder, address, result):
    """Milliseconds until the selector `result` matches, and the files requested by then."""
    with serving(folder) as (url, requests), new_page(playwright) as page:
        page.add_init_script(WATCH % result)
        page.goto(url + address)
        page.wait_for_selector(result, state="attached")
        elapsed, moment = page.evaluate("shown")
    return elapsed, tuple(sorted(path for when, path in requests if when <= moment))


def summary(visits):
    """The median time, and the greatest gzipped size."""
    times, downloads = zip(*visits, strict=True)
    sizes = {path: len(gzip.compress(path.read_bytes(), 6)) for path in set().union(*downloads)}
    return statistics.median(times), max(sum(map(sizes.get, paths)) for paths in downloads)


def first_verdict_holds(playwright, exchange, stock):
    sides = (
        (exchange, f"verify/index.html?open={CARTRIDGE}", INTACT),
        (stock, "index.html", "[data-sum='2']"),
    )
    # In turn, so that other load falls on both alike.
    rounds = [[visit(playwright, *side) for side in sides] for _ in range(RUNS)]
    (ours, our_size), (theirs, their_size) = map(summary, zip(*rounds, strict=True))
    print(
        f"First verdict: cartex {ours:.0f} ms, stock Pyodide {theirs:.0f} ms, "
        f"ratio {ours / theirs:.2f} (at most 0.60)\n"
        f"Gzipped: cartex {our_size / MB:.2f} MB (under 6), stock Pyodide {their_size / MB:.2f} MB"
    )
    return ours <= 0.6 * theirs and our_size < 6 * MB


def large_holds(playwright, exchange, path):
    with serving(exchange) as (url, _), new_page(playwright) as page:
        page.goto(f"{url}verify/index.html")
        page.get_by_text("The verifier is ready.").wait_for()
        start, marks = time.perf_counter(), []
        page.locator("input[type=file]").set_input_files(path)
        for stage in ("[data-integrity]", ".cx-details"):
            page.locator(f"{stage}, #results [role=alert]").first.wait_for(timeout=300_000)
            marks.append(time.perf_counter() - start)
        alerts = page.locator("#results [role=alert]").all_inner_texts()
        holds = page.locator(INTACT).count() == 1 and not alerts
    outcome = f"intact after {marks[0]:.1f} s, looked into after {marks[1]:.1f} s"
    size = path.stat().st_size / MB
    print(f"{size:.0f} MB: {outcome if holds else f'failed {alerts}'} (it must complete)")
    return holds


def main():
    if not PYODIDE.is_dir():
        sys.exit("Stock Pyodide is missing. Run `npm ci` in wasm/.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        exchange = made.starter_exchange(folder)
        stock = made.write(made.copy_writable(PYODIDE, folder / "stock"), STOCK)
        results = [
            first_verdict_holds(playwright, exchange, stock),
            large_holds(playwright, exchange, write_large_cartridge(folder)),
        ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
