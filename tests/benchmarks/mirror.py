"""What one more release costs a mirror.

    python tests/benchmarks/mirror.py WORK/10000

It takes the registry that build.py left there.
"""

import json
import os
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import made
from support.outside import run


def main(folder):
    registry, exchange = folder / "registry", folder / "exchange"
    os.environ.update(CARTEX_KEY=made.KEY.pem.decode(), XDG_CACHE_HOME=str(folder.parent / "cache"))
    build = ("cartex", "build", "--registry", registry, "--out", exchange, "--sequence")
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        os.environ["XDG_CONFIG_HOME"] = str(scratch / "config")
        run(*build, 1)
        shutil.copytree(exchange, scratch / "copy", copy_function=os.link)
        new = made.packed(made.skill(scratch), when=made.WHEN + timedelta(days=1))
        made.write(registry, {f"cartridges/{made.PUBLISHER}/review/1.0.0/cartridge.acx": new})
        try:
            run(*build, 2)
        finally:
            shutil.rmtree(registry / "cartridges" / made.PUBLISHER)
        cost = json.loads(run("cartex", "mirror", exchange, scratch / "copy", "--json").stdout)
    print(
        f"{cost['nodes']} manifest nodes, and {cost['fetched']} of {cost['files']:,} files, "
        f"{cost['bytes'] / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
