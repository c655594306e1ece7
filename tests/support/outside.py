"""Programs and files from outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = Path(os.environ.get("CARTEX_SAMPLES", ROOT.parent / "shared" / "samples"))
_HOW_TO_GET = {
    "oras": "micromamba install -c conda-forge oras",
    "cosign": "micromamba install -c conda-forge cosign",
    "gh": "micromamba install -c conda-forge gh",
    "actionlint": "micromamba install -c conda-forge actionlint",
    "geckodriver": "micromamba install -c conda-forge geckodriver",
    "node22": "micromamba install -c conda-forge 'nodejs>=22.20'",
    "ssh-agent": "apt-get install openssh-client",
    "ssh-add": "apt-get install openssh-client",
    "ssh-keygen": "apt-get install openssh-client",
    "bwrap": "apt-get install bubblewrap",
    "acs": "pip install oacs",
    "check-jsonschema": "pip install check-jsonschema",
    "ip": "apt-get install iproute2",
    "unshare": "apt-get install util-linux",
    "cartex": "make setup",
}


def program(name):
    """A program's path. Without it the test skips, except in CI, where it fails."""
    places = [str(Path(sys.executable).parent), os.environ["PATH"], str(ROOT / ".tools" / "bin")]
    if path := shutil.which(name, path=os.pathsep.join(places)):
        return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"needs {name}: {_HOW_TO_GET.get(name, f'apt-get install {name}')}")


def run(name, *arguments, status=0, **options):
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=500, **options)
    assert status in (None, done.returncode), f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def recent_node():
    """Node 22 or later, which the `skills` package and the ACX reference need."""
    for path in (os.environ.get("ACX_NODE"), ROOT / ".tools/node/bin/node", "node"):
        found = path and shutil.which(path)
        if found and int(run(found, "--version").stdout[1:].partition(".")[0]) >= 22:
            return found
    return program("node22")


def sample(path):
    """A public test file, which is not ours to commit."""
    if not (SAMPLES / path).exists():
        pytest.skip(f"needs {path} in the folder that CARTEX_SAMPLES names")
    return SAMPLES / path


def real_artifacts(pattern):
    return sorted(sample("acx-registry").rglob(pattern))


def acx(script, *arguments, status=0):
    """Run a script of the ACX reference, if ACX_REFERENCE names a checkout of it."""
    if not os.environ.get("ACX_REFERENCE"):
        pytest.skip("needs ACX_REFERENCE, a checkout of lboel/acx, and Node 22 or later")
    path = Path(os.environ["ACX_REFERENCE"], script)
    return run(recent_node(), path, *arguments, status=status)
