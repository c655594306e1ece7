"""Time the seven built-in properties on plans that pass, so that nothing ends early."""

import json
import random
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import cartex
from cartex.core.artifacts.plan.artifact import decide


def plan(shape, size):
    """Every step is destructive, takes two locks in either order, and reads a distant output.

    A gate lock makes that safe, except in the lanes. Each of those has two resources and two
    pairs of locks, used in turn, so only the ancestor sets show that their users are ordered.
    """
    rng, width = random.Random(size), {"chain": 1, "layers": 100, "lanes": 100, "fan": size}[shape]
    steps = [{"id": "s0", "action": "ask", "authorizes": True, "timeout_ms": 1}]
    for i in range(1, size):
        above = max(0, i - width)
        after = {above, rng.randint(max(0, above - width), above)}
        steps.append(
            {
                "id": f"s{i}",
                "action": "delete",
                "after": [f"s{n}" for n in sorted(after)],
                "resources": [f"r{i % (200 if shape == 'lanes' else min(width, 100))}"],
                "locks": [f"{lock}{i % 200}" for lock in rng.sample("ab", 2)]
                if shape == "lanes"
                else ["gate", *rng.sample("ab", 2)],
                "inputs": [f"s{max(0, i - width * rng.randint(1, 50))}"],
                "timeout_ms": 1,
            }
        )
    return json.dumps({"plan": shape, "deadline_ms": size, "nodes": steps}).encode()


def measure(shape, size):
    data, loading, checking = plan(shape, size), [], []
    for _ in range(21 if size < 1000 else 3):
        start = time.perf_counter()
        loaded = cartex.load_plan(data)
        middle = time.perf_counter()
        outcomes = decide(loaded, cartex.Limits(), {})
        checking.append(time.perf_counter() - middle)
        loading.append(middle - start)
        assert [outcome.verdict for outcome in outcomes.values()] == ["pass"] * 7
        del loaded
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return statistics.median(loading) * 1000, statistics.median(checking) * 1000, peak


def main():
    for shape in ("chain", "layers", "fan", "lanes"):
        for size in (200, 10_000, 100_000):
            with ProcessPoolExecutor(1) as fresh:
                loading, checking, peak = fresh.submit(measure, shape, size).result()
            print(
                f"{shape:7}{size:>8,} steps: load {loading:8.1f} ms, check {checking:8.1f} ms, peak {peak:4.0f} MiB"
            )


if __name__ == "__main__":
    main()
