"""Pack and install every skill under some folders, and compare the files.

python tests/benchmarks/round_trip.py FOLDER...
"""

import os
import sys
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from cartex.author.keys import PrivateKey
from cartex.author.pack import PackOptions, pack_each
from cartex.author.tree import is_ignored_name
from cartex.client.install.content import content_of
from cartex.client.install.planning import plan_folder
from cartex.client.install.skills_folder import SkillsFolder
from cartex.client.install.transaction import replace_together
from cartex.core.base.findings import Refused
from cartex.core.reports import Identity
from cartex.core.verify import load_cartridge
from cartex.system.context import device_context


def files_in(folder):
    """As `diff -r` would see them, following links."""
    found = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not is_ignored_name(name)]
        for path in (Path(parent, name) for name in names if not is_ignored_name(name)):
            found[path.relative_to(folder)] = (path.read_bytes(), bool(path.stat().st_mode & 0o100))
    return found


def outcome(source, packed):
    if isinstance(packed, Refused):
        print(*packed.findings, sep="\n", file=sys.stderr)
        errors = {finding.code for finding in packed.findings if finding.severity == "error"}
        return "stopped by the scan" if errors == {"secret-found"} else "refused"
    verified, cartridge = load_cartridge(packed.data, device_context())
    if cartridge.plugin:
        return "plugins, not compared"  # A marketplace's plugin may be parts of several folders.
    with tempfile.TemporaryDirectory() as scratch:
        content, skills = content_of(verified), Path(scratch, "skills")
        plan = plan_folder(SkillsFolder(skills), {content.pin.owner: content}, lambda pin: None)
        replace_together(Path(scratch), plan.replacements)
        same = files_in(skills / cartridge.skills[0].name) == files_in(source)
    return "identical" if same else "different"


def main(folders):
    options, failed = PackOptions(Identity("org.example")), False
    for folder in folders:
        start = time.perf_counter()
        _, results = pack_each(folder, options, PrivateKey(), datetime.now(UTC))
        tally = Counter(outcome(folder / place, packed) for place, packed in results)
        print(
            f"{folder.name}: {tally.total()} sources, {dict(tally)}, {time.perf_counter() - start:.1f} s"
        )
        failed |= bool(tally["different"] or tally["refused"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(map(Path, sys.argv[1:])))
