"""What a first visitor waits for and downloads before the first hit, beside Pagefind.

    python tests/benchmarks/first_search.py EXCHANGE...

Chromium opens the home page with a query in its address and an empty cache, at 20 Mbit/s and 40 ms,
from a server that gzips as static hosts do. Pagefind indexes the same artifact pages, and shows ten
hits on the same home page, without Cartex's scripts. The bytes are all that the server sent until
the network fell idle, so they include the counts in Cartex's filters.
"""

import gzip
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from browser.conftest import QUIET
from cartex.builder.serve import MEDIA_TYPES
from support.outside import program
from support.web import Reply, scripted

MAX_BYTES = 300_000
QUERIES = ["pdf", "kubernetes", "migrat", "code review", "find the cause of a flaky test"]
ROUNDS, ROUND_TRIP_SECONDS, BYTES_PER_SECOND = 3, 0.04, 2.5e6
WATCH = """new MutationObserver(() => {
    if (document.querySelector("[data-hit]")) window.shownAt ??= performance.now();
}).observe(document, { attributes: true, childList: true, subtree: true })"""
PAGEFIND_SCRIPT = """import { search } from "./pagefind/pagefind.js";
const { results } = await search(new URLSearchParams(location.search).get("q"));
for (const { url, excerpt } of await Promise.all(results.slice(0, 10).map((hit) => hit.data()))) {
    const item = Object.assign(document.createElement("p"), { innerHTML: excerpt });
    item.dataset.hit = url;
    document.querySelector("#hits").append(item);
}
document.querySelector("#hits").dataset.hit = "none";"""


def add_pagefind(exchange, folder):
    """Write Pagefind's index, and a home page that uses it, into `folder`."""
    arguments = ["--site", exchange, "--glob", "artifacts/**/*.html", "--root-selector", ".cx-page"]
    command = [sys.executable, "-m", "pagefind", *arguments, "--output-path", folder / "pagefind"]
    subprocess.run(command, check=True, capture_output=True)
    home = (exchange / "index.html").read_text()
    home, replaced = re.subn(
        'src="[./]*assets/boot.js"', 'type="module" src="with-pagefind.js"', home
    )
    assert replaced == 1
    (folder / "with-pagefind.html").write_text(home)
    (folder / "with-pagefind.js").write_text(PAGEFIND_SCRIPT)


@cache
def gzipped(path):
    return gzip.compress(path.read_bytes(), 6)


def visit(browser, folders, address):
    """Milliseconds until the first hit, and the bytes sent, gzipped and plain."""
    sent, line = [], threading.Lock()

    def answer(request):
        paths = (folder / unquote(request.path).lstrip("/") for folder in folders)
        if not (path := next(filter(Path.is_file, paths), None)):
            return Reply(404)
        sent.append(path)
        # The server is slowed, because Chromium's own throttling is set for a page, not its workers.
        time.sleep(ROUND_TRIP_SECONDS)
        with line:
            time.sleep(len(gzipped(path)) / BYTES_PER_SECOND)
        media_type = MEDIA_TYPES.get(path.suffix, "application/octet-stream")
        return Reply(200, gzipped(path), {"content-type": media_type, "content-encoding": "gzip"})

    with scripted(answer) as server, browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(WATCH)
        page.goto(server.url + address)
        elapsed = page.wait_for_function("() => window.shownAt").json_value()
        page.wait_for_load_state("networkidle")
    return elapsed, sum(len(gzipped(p)) for p in sent), sum(p.stat().st_size for p in sent)


def compare(browser, exchange):
    with tempfile.TemporaryDirectory() as name:
        folders = (exchange, Path(name))
        add_pagefind(*folders)
        pages = {"cartex": "index.html", "pagefind": "with-pagefind.html"}
        # In turn, so that other load falls on both alike.
        rounds = [
            [visit(browser, folders, f"{page}?q={quote(query)}") for page in pages.values()]
            for query in QUERIES * ROUNDS
        ]
    results = []
    for engine, visits in zip(pages, zip(*rounds, strict=True), strict=True):
        times, sizes, plain_sizes = zip(*visits, strict=True)
        print(
            f"{exchange}: {engine} median {statistics.median(times):.0f} ms, "
            f"{statistics.median(sizes) / 1000:.0f} kB (most {max(sizes) / 1000:.0f} kB, "
            f"median without gzip {statistics.median(plain_sizes) / 1000:.0f} kB)"
        )
        results.append((statistics.median(times), max(sizes)))
    (our_time, our_size), (their_time, _) = results
    return our_time <= their_time and our_size < MAX_BYTES


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        met = [compare(chromium, Path(folder).resolve()) for folder in sys.argv[1:]]
    sys.exit(not all(met))
