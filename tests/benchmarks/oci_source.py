"""Count the requests and bytes that an install and a search take from an `oci://` source.

    python tests/benchmarks/oci_source.py --sizes 100,1000,10000

Each size is an Exchange of that many generated skills, with no pages, in a docker-registry on
loopback. A proxy counts the requests, and the bytes of the replies' bodies. Each command starts
with an empty cache. Only the Exchange's own image is pushed, since a source reads no other.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cartex.oci.client import ConnectionOptions
from cartex.oci.exchange_images import ExchangeImages
from cartex.oci.push import push
from cartex.oci.reference import Reference
from support import made
from support.oci import counting, docker_registry, fronted
from support.outside import run

MAX_GROWTH = 2
"""How many times the requests and bytes of an install may grow from the first size to the last."""


def publish(work, size, host):
    """Build and push an Exchange of `size` skills, and return the size of its archive."""
    made.write(work, {"registry/cartex.toml": 'publisher = "org.example"\nsite = false'})
    for number in range(size):
        words = [f"word{random.Random(number * 400 + n).randrange(5000)}" for n in range(400)]
        text = {"description": " ".join(words[:12]), "body": " ".join(words)}
        made.skill(work / "registry/sources", f"skill-{number}", **text)
    folder = made.build_exchange(work, work / "registry")
    images = ExchangeImages(folder, work, lambda key: None, referrers=False)
    images.artifacts.clear()
    list(push(images, Reference(host, "team"), ConnectionOptions(plain_http=True), print))
    return (work / "exchange.tar.gz").stat().st_size


def measure(work, size):
    """Print the costs at one size, and return the requests and bytes of the install."""
    for name in ("CONFIG", "CACHE", "STATE", "DATA"):
        os.environ[f"XDG_{name}_HOME"] = str(work / name)
    with docker_registry(work / "oci") as host, fronted(host) as front:
        whole = publish(work, size, host)
        sizes = counting(front)

        def cost(*arguments):
            shutil.rmtree(work / "CACHE", ignore_errors=True)
            sizes.clear()
            run("cartex", *arguments, cwd=work)
            print(
                f"{size} skills, {arguments[0]}: {len(sizes)} requests, {sum(sizes) / 1e3:.0f} kB"
            )
            return len(sizes), sum(sizes)

        print(f"{size} skills, the whole archive: {whole / 1e3:.0f} kB")
        cost("source", "add", "team", f"oci://{front.host}/team", "--plain-http")
        cost("search", "word7 word8", "--in", "team")
        return cost("install", "org.example/skill-7", "--dir", "skills")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="100,1000,10000")
    costs = []
    for size in map(int, parser.parse_args().sizes.split(",")):
        with tempfile.TemporaryDirectory() as scratch:
            costs.append(measure(Path(scratch), size))
    requests, size = (last / first for first, last in zip(costs[0], costs[-1], strict=True))
    print(f"An install grew to {requests:.1f} times the requests, and {size:.1f} times the bytes")
    return int(max(requests, size) > MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
