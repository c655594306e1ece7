"""Find the credentials that `docker login` or `oras login` saved for an OCI registry.

This module reads Docker's `config.json`, in `$DOCKER_CONFIG` or `~/.docker`. If that file names a
credential helper, it runs the program `docker-credential-NAME`. It writes nothing.
"""

import base64
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from cartex.core.base.findings import Refused, Unreachable, UsageError
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.core.parsing.text import NotText, decode
from cartex.system.files import read_input

IDENTITY_TOKEN = "<token>"
"""Docker's user name for a password that is really an OAuth refresh token."""
DOCKER_HUB_HOSTS = ("docker.io", "index.docker.io", "registry-1.docker.io")
_DOCKER_HUB_LOGIN = "https://index.docker.io/v1/"
_HELPER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Credentials:
    """A user name and password for an OCI registry. The password is left out of `repr`."""

    username: str
    password: str = field(repr=False)

    @property
    def basic(self) -> str:
        """The Base64 form that HTTP Basic authentication sends."""
        return base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


def stored_credentials(host: str) -> Credentials | None:
    """Return the saved credentials for exactly this host, or None if there are none.

    Raise `UsageError` if Docker's config is invalid, and `Unreachable` if its helper fails.
    """
    path = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    if not path.is_file():
        return None
    try:
        text = decode(read_input(path), may_be_empty=True)  # Docker accepts an empty file too.
        config = jsontext.parse_object(text.strip() or "{}")
        name, entry = _entry_for_host(config.get("auths"), host)
        helper = _entry_for_host(config.get("credHelpers"), host)[1] or config.get("credsStore")
        return (_ask_helper(str(helper), name) if helper else None) or _inline_credentials(entry)
    except (Refused, ValueError) as problem:
        raise UsageError(f"{path} is not a valid Docker config. {_advice(problem)}") from None


def _advice(problem: Exception) -> str:
    """Say how to fix the config. Most errors' own text could quote a password, so omit it."""
    if isinstance(problem, NotText):
        return problem.findings[0].message
    finding = problem.findings[0] if isinstance(problem, Refused) else None
    return f"Fix {finding.where if finding and finding.where else 'it'}, or log in again."


def _entry_for_host(table: object, host: str) -> tuple[str, object]:
    """Return the key and value for `host` in a table of the config. The value may be None.

    A key may be a bare host or a URL, and Docker Hub has three names. The key under which `docker`
    and `oras` store a login is preferred, and is also the one returned if the table has no entry.
    """
    is_docker_hub = host in DOCKER_HUB_HOSTS
    usual_key = _DOCKER_HUB_LOGIN if is_docker_hub else host
    wanted = DOCKER_HUB_HOSTS if is_docker_hub else (host.lower(),)
    entries = table if isinstance(table, dict) else {}
    if usual_key not in entries:
        for key, value in entries.items():
            if re.sub(r"^https?://", "", key).partition("/")[0].lower() in wanted:
                return key, value
    return usual_key, entries.get(usual_key)


def _inline_credentials(entry: object) -> Credentials | None:
    """Return the credentials that an entry of the config's `auths` table holds itself, if any."""
    if token := dig(entry, "identitytoken"):
        return Credentials(IDENTITY_TOKEN, str(token))
    if encoded := dig(entry, "auth"):
        username, _, password = base64.b64decode(str(encoded)).decode().partition(":")
        return Credentials(username, password)
    username, password = dig(entry, "username"), dig(entry, "password")
    return Credentials(str(username), str(password)) if username and password else None


def _ask_helper(helper: str, server: str) -> Credentials | None:
    """Run a credential helper, and return its credentials for `server`, or None if it has none."""
    program = f"docker-credential-{helper}"
    command = [shutil.which(program) or program, "get"]  # Windows finds no .cmd file by itself.
    try:
        process = subprocess.run(
            command, input=server.encode(), capture_output=True, timeout=_HELPER_SECONDS
        )
        if process.returncode and b"not found" in process.stdout + process.stderr:
            return None
        process.check_returncode()
        answer: JsonObject = jsontext.parse_object(process.stdout)
        return Credentials(str(answer["Username"]), str(answer["Secret"]))
    except FileNotFoundError:
        raise Unreachable(f"Docker's config names {program}, which is not installed.") from None
    except (subprocess.SubprocessError, Refused, KeyError):
        raise Unreachable(f"{program} gave no credentials for {server}. Log in again.") from None
