"""Cartex as people get it: from a wheel, from git, and from a fresh clone."""

import os
import shutil
import signal
import subprocess
import sys

import httpx
import pytest

from support import made
from support.outside import ROOT, run

NO_NETWORK = """
import sys
def forbid(event, arguments):
    if event.startswith(("socket.connect", "socket.getaddrinfo", "subprocess.Popen")):
        raise SystemExit(f"the build tried {event}")
sys.addaudithook(forbid)
import cartex.cli.main
assert "site-packages" in cartex.cli.main.__file__
cartex.cli.main.main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, with nothing that git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Snapshot"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def real_caches(isolated, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.delenv("XDG_CONFIG_HOME")


def test_an_installed_cartex_builds_with_no_node_and_no_network(repository, tmp_path):
    """pip builds a wheel from the git URL, so that one slow build tries both ways in."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python, pip = tmp_path / "venv/bin/python", [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", f"git+{repository.as_uri()}"], check=True)
    subprocess.run(
        [*pip, "--python", python, "install", "--no-compile", *tmp_path.glob("cartex-*.whl")],
        check=True,
    )
    shutil.copytree(ROOT / "registry", tmp_path / "registry")
    bare = {"PATH": "", "CARTEX_KEY": made.KEY.pem.decode(), "HOME": str(tmp_path)}
    subprocess.run([python, "-c", NO_NETWORK, "build"], env=bare, check=True)
    subprocess.run([tmp_path / "venv/bin/cartex", "verify", "dist/exchange"], env=bare, check=True)
    assert (tmp_path / "dist/exchange/runtime/pyodide.asm.wasm").stat().st_size > 1_000_000


def test_make_demo_serves_the_starter_registry_from_a_fresh_clone(repository, tmp_path):
    run("git", "clone", "-q", repository, "clone")
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "CARTEX"))
    }
    command = ["make", "demo", "PORT=0", f"PYTHON={sys.executable}"]
    with subprocess.Popen(
        command,
        cwd="clone",
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            url = next(line.split()[-1] for line in demo.stdout if line.startswith("Serving"))
            assert "code-review" in httpx.get(url).text
        finally:
            os.killpg(demo.pid, signal.SIGTERM)
    assert run("git", "status", "--porcelain", cwd="clone").stdout == ""
