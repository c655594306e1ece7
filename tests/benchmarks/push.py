"""Time `cartex push` beside one `oras` call for each of the same manifests.

    python tests/benchmarks/push.py

Both send 200 cartridges, each with its two signatures, to a fresh docker-registry on loopback.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.oci import docker_registry, fronted
from support.outside import run

ARTIFACTS = 200


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def oras_calls(layout, host):
    """`oras push` for each artifact and `oras attach` for each referrer, with the same layers."""

    def blob(digest):
        return layout / "blobs/sha256" / digest[7:]

    items = json.loads((layout / "index.json").read_text())["manifests"]
    names = {item["digest"]: f"{host}/oras/{n}:1" for n, item in enumerate(items)}
    manifests = {digest: json.loads(blob(digest).read_text()) for digest in names}
    for digest, manifest in sorted(manifests.items(), key=lambda item: "subject" in item[1]):
        layer, subject = manifest["layers"][0], manifest.get("subject", {}).get("digest")
        verb, name = ("attach", names[subject]) if subject else ("push", names[digest])
        file = f"{layer['digest'][7:]}:{layer['mediaType']}"
        options = ("--plain-http", "--artifact-type", manifest["artifactType"])
        run("oras", verb, *options, name, file, cwd=layout / "blobs/sha256")


def main(work):
    made.write(work, {"registry/cartex.toml": 'publisher = "org.example"\nsite = false'})
    for number in range(ARTIFACTS):
        made.skill(work / "registry/sources", f"skill-{number}")
    exchange = made.build_exchange(work, work / "registry")

    def push(*target):
        run("cartex", "push", exchange, *target, "--plain-http", "--key", work / "key.pem")

    push("--layout", work / "layout")
    with docker_registry(work / "theirs") as host:
        theirs = timed(lambda: oras_calls(work / "layout", host))
    with docker_registry(work / "ours") as host:
        ours, again = (timed(lambda: push(f"oci://{host}/team")) for _ in range(2))
        with fronted(host) as front:
            push(f"oci://{front.host}/team")
    writes = sum(request.is_write for request in front.seen)
    print(
        f"cartex {ours:.1f} s, oras {theirs:.1f} s: {theirs / ours:.1f} times as fast (at least 2)"
    )
    print(f"again: {again:.1f} s, {writes} writes (0)")
    return int(theirs < 2 * ours or writes > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
