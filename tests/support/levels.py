"""A verifier's outcomes, made up for the tests."""

ISSUER = "did:web:verifier.example.com"
BENCHMARK = {
    "id": "bench",
    "version": "1",
    "digest": "sha256:" + "1" * 64,
    "heldOutSliceDigest": "sha256:" + "2" * 64,
}


def outcomes(rom_digest, tasks=80):
    runs = [{"task": f"t{n}", "difficulty": 26 + n % 5, "passed": n % 2 == 0} for n in range(tasks)]
    return {"romDigest": rom_digest, "benchmark": BENCHMARK, "tasks": runs}
