"""Copy a release's stored files to a folder where a test can use and change them.

Some device files hold absolute paths or a registry's address, and some state folders are named by
a hash of one. The stored copies hold placeholders for those, and `restore` fills them in.
"""

import hashlib
import json
import shutil
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/files"))
ROOT_PLACEHOLDER, REGISTRY_PLACEHOLDER = "/STORED", "registry.invalid"
OCI_REPOSITORY = "team"
_LOCK_FILES = {"project": "project/cartex.lock", "global": "device/config/cartex/cartex.lock"}


def offered(release, name):
    """Read one of the lists of what a release offered."""
    return json.loads((HERE / release / "offered" / f"{name}.json").read_bytes())


def device_environment(root):
    """The variables that make Cartex use the device state under `root`."""
    folders = {f"XDG_{kind.upper()}_HOME": kind for kind in ("config", "state", "cache")}
    return {name: str(root / "device" / kind) for name, kind in folders.items()} | {
        "HOME": str(root / "device" / "home")
    }


def _state_folders(root, registry):
    """Map each state folder's stored name to the name that the release gave it."""

    def hashed(text):
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    state = root / "device/state/cartex"
    names = {
        state / "projects" / name: hashed(str(root / lock)) for name, lock in _LOCK_FILES.items()
    }
    names[state / "pushes" / OCI_REPOSITORY] = hashed(f"{registry}/{OCI_REPOSITORY}:latest")
    return {stored: stored.with_name(name) for stored, name in names.items()}


def _replace_in_device_files(root, replacements):
    """None of the files that this changes is signed."""
    patterns = ("cartex.lock", "sources.json", "placed.json", "journal.jsonl")
    for path in (path for pattern in patterns for path in root.rglob(pattern)):
        data = path.read_bytes()
        for old, new in replacements.items():
            data = data.replace(old.encode(), new.encode())
        path.write_bytes(data)


def insert_placeholders(root, registry):
    """Remove the recording machine's path and the registry's address from the files in `root`."""
    for stored, real in _state_folders(root, registry).items():
        real.rename(stored)
    _replace_in_device_files(root, {str(root): ROOT_PLACEHOLDER, registry: REGISTRY_PLACEHOLDER})


def restore(files, root, registry=REGISTRY_PLACEHOLDER):
    """Copy `files` to `root`, as if the release had written them there and pushed to `registry`."""
    shutil.copytree(files, root)
    for stored, real in _state_folders(root, registry).items():
        stored.rename(real)
    _replace_in_device_files(root, {ROOT_PLACEHOLDER: str(root), REGISTRY_PLACEHOLDER: registry})
    return root
