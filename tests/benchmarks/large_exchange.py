"""Build an Exchange of 10,000 cartridges in WORK/exchange, for scale.py to measure.

    python tests/benchmarks/large_exchange.py WORK FOLDER...

The text is real: each SKILL.md under the folders is published again and again, under new names.
"""

import itertools
import json
import resource
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from cartex.author.keys import PrivateKey
from cartex.author.pack import PackOptions, pack
from cartex.core.cartridge.frontmatter import read_skill_text
from cartex.core.findings import Refused
from cartex.core.kinds import Coordinate
from cartex.core.names import id_from
from cartex.core.reports import Identity
from cartex.exchange.build import Issue, build
from cartex.registry.layout import Registry
from cartex.system.files import write_new

ARTIFACTS, PUBLISHERS = 10_000, 200


def real_skills(folders):
    """(name, description, body), once for each name."""
    found = {}
    for path in sorted(path for folder in folders for path in folder.rglob("SKILL.md")):
        try:
            text = read_skill_text(path.read_bytes())
        except (Refused, OSError):
            continue
        if (name := id_from(path.parent.name)) and text.text("description"):
            found.setdefault(name[:56].strip("-"), (text.text("description")[:1000], text.body))
    return [(name, *text) for name, text in found.items()]


def cartridges(skills, key, when):
    """(coordinate, bytes) without end. A skill that the secret scan stops is dropped."""
    publishers = itertools.cycle(f"org.example.team{n}" for n in range(PUBLISHERS))
    for copy in itertools.count():
        for original, description, body in skills:
            name = f"{original}-{copy}" if copy else original
            at = Coordinate("cartridge", next(publishers), name, "1.0.0")
            options = PackOptions(Identity(at.publisher, at.id, at.version))
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, name)
                folder.mkdir()
                head = f"name: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}"
                (folder / "SKILL.md").write_text(f"---\n{head}\n---\n{body}", encoding="utf-8")
                (folder / "cartridge.toml").write_text(f'tags = ["{original.split("-")[0]}"]')
                try:
                    yield at, pack(folder, options, key, when).data
                except Refused:
                    continue


def main(work, *folders):
    registry, key, when = Registry(work / "registry"), PrivateKey(), datetime.now(UTC)
    if not registry.root.exists():
        skills, start = real_skills(folders), time.perf_counter()
        if not skills:
            sys.exit("There is no SKILL.md under those folders.")
        for at, data in itertools.islice(cartridges(skills, key, when), ARTIFACTS):
            write_new(registry.path_of(at), data)
        print(f"packed from {len(skills):,} skills in {time.perf_counter() - start:.0f} s")
    start = time.perf_counter()
    built = build(registry, work / "exchange", Issue(key, when), [])
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(
        f"built {built.artifacts:,} artifacts, {built.files:,} files, "
        f"in {time.perf_counter() - start:.0f} s, peak {usage.ru_maxrss / 1024:,.0f} MiB"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
