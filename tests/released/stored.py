"""Copy a release's stored files to a folder where a test can use and change them.

Some device files hold absolute paths or a registry's address, and some state folders are named by
a hash of one. The stored copies hold placeholders for those, and `restore` fills them in.
"""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
RELEASES = sorted(path.parent.name for path in HERE.glob("*/files"))
RELEASES_WITH_MORE_FILES = sorted(path.parent.name for path in HERE.glob("*/more-files"))
GIT_URL = "https://git.invalid/theirs"
"""git is set up to take this for the folder `theirs` among the stored files."""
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
        "HOME": str(root / "device" / "home"),
        "GIT_ALLOW_PROTOCOL": "file",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{(root / 'theirs').as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": GIT_URL,
    }


def commit_repository(root):
    """Make a repository of the folder `theirs`, and return its commit, which is always the same."""
    details = {"NAME": "Test", "EMAIL": "test@example.org", "DATE": "2026-01-01T00:00:00Z"}
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | {
        f"GIT_{role}_{name}": value
        for role in ("AUTHOR", "COMMITTER")
        for name, value in details.items()
    }
    for line in ("init -q -b main", "add -A", "commit -qm Skills", "rev-parse HEAD"):
        command = ["git", "-C", root / "theirs", *line.split()]
        output = subprocess.check_output(command, env=environment, text=True)
    return output.strip()


def _state_folders(root, registry):
    """Map each state folder's stored name to the name that the release gave it."""

    def hashed(text):
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    state = root / "device/state/cartex"
    names = {
        state / parent / name: hashed(str(root / lock))
        for parent in ("projects", "installs")  # The first release used the former.
        for name, lock in _LOCK_FILES.items()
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


def insert_placeholders(root, registry=REGISTRY_PLACEHOLDER):
    """Remove the recording machine's path and the registry's address from the files in `root`."""
    for stored, real in _state_folders(root, registry).items():
        if real.exists():
            real.rename(stored)
    _replace_in_device_files(root, {str(root): ROOT_PLACEHOLDER, registry: REGISTRY_PLACEHOLDER})


def restore(files, root, registry=REGISTRY_PLACEHOLDER):
    """Copy `files` to `root`, as if the release had written them there and pushed to `registry`."""
    shutil.copytree(files, root)
    for stored, real in _state_folders(root, registry).items():
        if stored.exists():
            stored.rename(real)
    _replace_in_device_files(root, {ROOT_PLACEHOLDER: str(root), REGISTRY_PLACEHOLDER: registry})
    return root
