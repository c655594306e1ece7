"""What a visitor pays on a large Exchange, in Chromium. build.py leaves one in WORK/10000.

    python tests/benchmarks/scale.py EXCHANGE

Sizes are those of the files that the browser asked for, each gzipped as a static host would.
The searches here go to the core, as a query in another alphabet does. first_search.py has the rest.
"""

import gzip
import shutil
import statistics
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import sync_playwright

from cartex.builder.serve import open_server

PAGE_BYTES, INDEX_BYTES, WARM_MS = 200_000, 300_000, 50
QUERIES = [
    *("pdf", "terraform", "kubernetes", "security", "migrat", "postgress"),
    *("code review", "react testing", "commit messages", "rna sequencing", "rest api design"),
    *("python type hints", "github actions cache", "kind:cartridge docker", '"pull request"'),
    *("smart contract audit", "write release notes", "marketing launch plan"),
    "find the cause of a flaky test",
    "roll back a failed release after an incident in production",
]
TIMED_SEARCH = """async query => {
    const { search } = await import("./assets/search.js");
    const start = performance.now();
    const hits = await search(query);
    return [performance.now() - start, hits.length];
}"""


def gzipped(paths):
    return sum(len(gzip.compress(path.read_bytes(), 6)) for path in paths)


class Visitor:
    def __init__(self, browser, folder, url):
        self.browser, self.folder, self.url = browser, folder, url

    @contextmanager
    def visit(self, path):
        """A page with an empty cache, and the growing set of files that it has asked for."""
        files = set()
        with self.browser.new_context() as context:
            context.on("request", lambda request: self._note(request.url, files))
            page = context.new_page()
            page.goto(self.url + path)
            yield page, files

    def _note(self, url, files):
        if url.startswith(self.url):
            files.add(self.folder / unquote(urlsplit(url).path[1:]))

    def under(self, folder, files):
        return {path for path in files if path.is_relative_to(self.folder / folder)}


def page_costs(visitor):
    """Every artifact page shares its other files, so its own HTML ranks it."""
    ranked = sorted(visitor.folder.glob("artifacts/**/index.html"), key=lambda p: gzipped([p]))
    pages = {
        "home": visitor.folder / "index.html",
        "catalog": visitor.folder / "catalog/index.html",
        f"median of {len(ranked):,} artifact pages": ranked[len(ranked) // 2],
        "largest artifact page": ranked[-1],
    }
    for name, path in pages.items():
        with visitor.visit(path.relative_to(visitor.folder).as_posix()) as (page, files):
            page.wait_for_load_state("networkidle")
            cost = gzipped(files - visitor.under("runtime", files))
        print(f"{name}: {cost / 1000:.0f} kB")
        yield cost < PAGE_BYTES


def search_costs(visitor):
    plain, packed, firsts = [], [], []
    for query in QUERIES:
        with visitor.visit("index.html") as (page, files):
            start = time.perf_counter()
            _, hits = page.evaluate(TIMED_SEARCH, query)
            firsts.append(time.perf_counter() - start)
            assert hits, query
            index = visitor.under("data/search", files)
            plain.append(sum(path.stat().st_size for path in index) / 1000)
            packed.append(gzipped(index) / 1000)
            runtime = gzipped(visitor.under("runtime", files))
    print(f"runtime for a search: {runtime / 1e6:.1f} MB")
    print(f"first query, with the runtime's start: median {statistics.median(firsts):.1f} s")
    report("index for a first query, gzipped", packed, "kB")
    report("index for a first query, plain", plain, "kB")
    yield statistics.median(packed) * 1000 < INDEX_BYTES

    with visitor.visit("index.html") as (page, _):
        page.evaluate(TIMED_SEARCH, "something else entirely")
        new, again = ([page.evaluate(TIMED_SEARCH, q)[0] for q in QUERIES] for _ in range(2))
    report("warm runtime, new query, its files fetched from loopback", new, "ms")
    report("warm runtime, files at hand", again, "ms")
    yield statistics.median(again) < WARM_MS


def report(name, values, unit):
    worst, query = max(zip(values, QUERIES, strict=True))
    print(f"{name}: median {statistics.median(values):.0f} {unit}, worst {worst:.0f} ({query})")


def main(folder):
    with open_server(folder, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        visitor = Visitor(browser, folder, server.url)
        met = [*page_costs(visitor), *search_costs(visitor)]
        server.shutdown()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
