import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from cartex.cli.main import main
from cartex.client.install.hosts import HOSTS
from support import made
from support.oci import docker_registry
from support.team import Team

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SLOW = (
    "tests/interop/",
    "tests/browser/",
    "tests/oci/",
    "tests/client/",
    "tests/trust/",
    "tests/test_guides.py",
)


def pytest_collection_modifyitems(items):
    """Slow files go first, so that no worker is left to run one of them alone at the end."""
    items.sort(key=lambda item: not item.nodeid.startswith(SLOW))


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Each test has its own folder, home and signing key, and sees bugs as tracebacks."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "CACHE", "STATE", "DATA"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    for variable in {host.variable for host in HOSTS.values()} - {None, "XDG_CONFIG_HOME"}:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(home / "docker"))
    monkeypatch.setenv("NETRC", str(home / "netrc"))
    monkeypatch.setenv("CARTEX_KEY", made.KEY.pem.decode())
    monkeypatch.setenv("CARTEX_DEBUG", "1")
    for name in ("SSH_AUTH_SOCK", "CARTEX_KEY_PASSPHRASE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("SOURCE_DATE_EPOCH", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (line,) = self.lines
        return line


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit status."""

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main([os.fspath(a) if isinstance(a, os.PathLike) else str(a) for a in arguments])
        ran = Ran(exit.value.code, *capsys.readouterr())
        assert status in (None, ran.status), f"exit {ran.status}\n{ran.out}\n{ran.err}"
        return ran

    return run


@pytest.fixture
def team(cli, tmp_path):
    return Team(cli, tmp_path)


@pytest.fixture(scope="session")
def cartridge(tmp_path_factory):
    return made.cartridge(tmp_path_factory.mktemp("cartridge"))


@pytest.fixture(scope="session")
def starter(tmp_path_factory):
    """The starter registry, built. Tests that change it work on a copy."""
    return made.starter_exchange(tmp_path_factory.mktemp("starter"))


@pytest.fixture(scope="session")
def oci_host(tmp_path_factory):
    with docker_registry(tmp_path_factory.mktemp("oci")) as host:
        yield host
