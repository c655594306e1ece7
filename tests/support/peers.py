"""Run the agent hosts and the MCP Inspector, which tools/install_peers.sh installs.

Each runs in a network namespace that has only loopback, with a home folder and an environment of
its own, and with telemetry and update checks off. It can reach neither the internet nor a server
that the test started: give it files, by absolute path, a command to start, or a `site` to fetch.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import https_site, made
from support.outside import ROOT, program, recent_node, run

PEERS = Path(os.environ.get("CARTEX_PEERS", ROOT / ".tools/peers")) / "node_modules/.bin"
_QUIET_VARIABLES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "NO_COLOR": "1",
    "NO_UPDATE_NOTIFIER": "1",
}
_QUIET_SETTINGS = {
    ".codex/config.toml": "check_for_update_on_startup = false\n[analytics]\nenabled = false\n",
    ".gemini/settings.json": json.dumps(
        {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            # Gemini reads a project's skills only if the user has said that they trust the folder.
            "security": {"folderTrust": {"enabled": False}},
        }
    ),
}


def _lacks(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def python_peer(package):
    """The Python of the virtual environment that tools/install_peers.sh made for `package`."""
    python = PEERS.parents[1] / package / "bin/python"
    if not python.exists():
        _lacks(f"{package}: tools/install_peers.sh")
    return python


class Peer:
    """One of `claude`, `codex`, `gemini` and `mcp-inspector`, with `home` as its home folder.

    `Peer("gemini", tmp_path / "home").run("skills", "list", cwd=project).stdout` lists skills.
    The folder `site` is served to it, inside its namespace, as `https_site.URL`.
    """

    def __init__(self, name, home, site=None, **variables):
        if not (PEERS / name).exists():
            _lacks(f"{name}: sh tools/install_peers.sh")
        isolate = [program("unshare"), "--map-root-user", "--net"]
        if run(*isolate, "true", status=None).returncode:
            _lacks("network namespaces: sysctl kernel.apparmor_restrict_unprivileged_userns=0")
        start_loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', program("ip")]
        serve = [sys.executable, "-P", https_site.__file__, str(site)] if site else []
        self.command, self.home = [*isolate, *start_loopback, *serve, str(PEERS / name)], home
        made.write(home, {k: v for k, v in _QUIET_SETTINGS.items() if not (home / k).exists()})
        self.environment = _QUIET_VARIABLES | {
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "PATH": os.pathsep.join([str(Path(recent_node()).parent), os.defpath]),
            **{variable: str(value) for variable, value in variables.items()},
        }

    def run(self, *arguments, cwd=None, status=0, input=""):
        """Run it to its end, in `cwd` or else its home, and check its exit status.

        Gemini can exit before a pipe has taken all of a long output, such as a list of 200 skills.
        """
        options = {"cwd": cwd or self.home, "env": self.environment, "input": input}
        return run(*self.command, *arguments, status=status, **options)

    def start(self, *arguments, cwd=None):
        """Start it with text pipes to its input and output. Use the result in a `with` block."""
        return subprocess.Popen(
            [*self.command, *map(str, arguments)],
            cwd=cwd or self.home,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
