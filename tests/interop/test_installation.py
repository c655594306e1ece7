"""Cartex as people get it: from a fresh clone, from a wheel, and from a git URL."""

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


# Taken before any test moves the XDG folders, so that pip and npm find their settings and caches.
# Of what pip installs only a little is ever imported, so compiling it all would be wasted.
ENVIRONMENT = {
    key: value
    for key, value in os.environ.items()
    if not key.startswith(("MAKE", "CARTEX", "PYTHONPATH"))
} | {"PIP_COMPILE": "false"}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A fresh clone of the working tree. The tests share it, so its assets are built only once."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.org")
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Snapshot"]):
        run("git", *command, cwd=folder)
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", "-q", folder, clone)
    return clone


def pip(*arguments):
    command = [sys.executable, "-m", "pip", "--quiet", *arguments]
    subprocess.run(command, env=ENVIRONMENT, check=True)


def check_the_main_job(requirement, folder):
    """Install Cartex in a new environment. With no Node and no network, build, install and audit."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    python = folder / "venv/bin/python"
    pip("--python", python, "install", requirement)
    shutil.copytree(ROOT / "registry", folder / "registry")
    bare = {"PATH": "", "CARTEX_KEY": made.KEY.pem.decode(), "HOME": str(folder)}
    subprocess.run([python, "-c", NO_NETWORK, "build"], env=bare, check=True)
    for command in (
        "verify dist/exchange",
        "install org.example.starter/code-review --from dist/exchange --host claude",
        "audit --strict",
    ):
        subprocess.run([folder / "venv/bin/cartex", *command.split()], env=bare, check=True)
    assert (folder / "dist/exchange/runtime/pyodide.asm.wasm").stat().st_size > 1_000_000
    installed = (folder / ".claude/skills/code-review/SKILL.md").read_bytes()
    assert installed == (ROOT / "registry/sources/code-review/SKILL.md").read_bytes()


def test_cartex_works_from_a_wheel(clone, tmp_path):
    """It comes first, so that the wheel is built from a clone in which nothing has been built."""
    pip("wheel", "--no-deps", clone)
    check_the_main_job(next(tmp_path.glob("cartex-*.whl")), tmp_path)


@pytest.mark.peers  # pip makes a clone of its own, so all the assets are built again.
def test_cartex_works_from_a_git_url(clone, tmp_path):
    check_the_main_job(f"git+{clone.as_uri()}", tmp_path)


def test_make_demo_serves_a_plugin_from_an_upstream_and_not_what_the_policy_refuses(clone):
    shutil.rmtree(clone / "generator/cartex/_assets", ignore_errors=True)  # Only the cache stays.
    with subprocess.Popen(
        ["make", "demo", "PORT=0", f"PYTHON={sys.executable}"],
        cwd=clone,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as demo:
        try:
            url = next(line.split()[-1] for line in demo.stdout if line.startswith("Serving"))
            assert "code-review" in httpx.get(url).text
            plugin, refused = (
                httpx.get(f"{url}artifacts/cartridge/org.example.starter/{name}/1.0.0/index.html")
                for name in ("test-guard", "quick-setup")
            )
            assert "plugins/test-guard" in plugin.text
            assert "make test" in plugin.text
            assert refused.status_code == 404
        finally:
            os.killpg(demo.pid, signal.SIGTERM)
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""
