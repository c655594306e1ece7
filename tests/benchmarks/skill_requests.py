"""How well requests find their skill, beside plain BM25, and how fast a warm search is.

    python tests/benchmarks/skill_requests.py SKILLS REQUESTS.jsonl

SKILLS holds a folder for each skill, of which only SKILL.md is indexed. Each line of REQUESTS has a
`query`, and the `skill` that should handle it. The unrelated requests were written by a model.
"""

import itertools
import json
import statistics
import sys
import time
from pathlib import Path

import cartex
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.relevance import ndcg, with_bm25s, with_cartex

UNRELATED = Path(__file__).with_name("unrelated_requests.txt").read_text().splitlines()


def load_skills(folder):
    for path in sorted(folder.glob("*/SKILL.md")):
        name, text = path.parent.name, read_skill_text(path.read_bytes())
        yield {
            "id": name,
            "title": name,
            "description": text.text("description"),
            "text": text.body,
        }


def load_requests(path):
    return [(line["query"], line["skill"]) for line in map(json.loads, path.open())]


def ranking(search, requests):
    queries = dict(enumerate(query for query, _ in requests))
    return ndcg(search, queries, dict(enumerate({skill: 1} for _, skill in requests)))


def routing(index, requests):
    """The shares of requests that are routed, of those that are right, and of unrelated ones."""
    right = [hit.id == skill for query, skill in requests if (hit := index.route(query))]
    unrelated = statistics.mean(index.route(query) is not None for query in UNRELATED)
    return len(right) / len(requests), statistics.mean(right), unrelated


def warm_milliseconds(skills, requests):
    """The CPU time of each search of 1,000 skills, snippets included, the second time it is run."""
    repeated = zip(range(1000), itertools.cycle(skills))
    index = cartex.SearchIndex.from_documents(skill | {"id": n} for n, skill in repeated)
    times = {}
    for query, _ in requests * 2:
        start = time.process_time()
        for hit in index.search(query):
            hit.to_json()
        times[query] = 1000 * (time.process_time() - start)
    return list(times.values())


def main(folder, requests_file):
    skills, requests = list(load_skills(folder)), load_requests(requests_file)
    print(f"{len(skills)} skills, {len(requests)} requests")
    results = []
    for name, catalog in ("whole", skills), ("descriptions", [s | {"text": ""} for s in skills]):
        ours, plain = (ranking(engine(catalog), requests) for engine in (with_cartex, with_bm25s))
        routed, right, unrelated = routing(cartex.SearchIndex.from_documents(catalog), requests)
        print(f"{name}: nDCG@10 {ours:.3f}, bm25s {plain:.3f}")
        print(f"  routed {routed:.1%}, of those right {right:.1%}, unrelated {unrelated:.1%}")
        results.append(ours >= 0.92 and routed >= 0.72 and right >= 0.93 and unrelated <= 0.05)
    times = warm_milliseconds(skills, requests)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"warm search of 1,000 skills: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
    return results[0] and median <= 20


if __name__ == "__main__":
    sys.exit(not main(*map(Path, sys.argv[1:])))
