"""Where a registry's credentials are found: Docker's config, and its credential helpers."""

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
_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
_HELPER_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Credentials:
    username: str
    password: str = field(repr=False)

    @property
    def basic(self) -> str:
        return base64.b64encode(f"{self.username}:{self.password}".encode()).decode()


def stored_credentials(host: str) -> Credentials | None:
    """What `docker login` or `oras login` saved for this host, and for no other."""
    path = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    if not path.is_file():
        return None
    try:
        text = decode(read_input(path), may_be_empty=True)  # Docker takes an empty one too.
        config = jsontext.parse_object(text.strip() or "{}")
        name, entry = _entry(config.get("auths"), host)
        helper = _entry(config.get("credHelpers"), host)[1] or config.get("credsStore")
        return (_ask_helper(str(helper), name) if helper else None) or _inline(entry)
    except (Refused, ValueError) as problem:
        raise UsageError(f"{path} is not a valid Docker config. {_advice(problem)}") from None


def _advice(problem: Exception) -> str:
    """Most faults' own text could quote a password."""
    if isinstance(problem, NotText):
        return problem.findings[0].message
    fault = problem.findings[0] if isinstance(problem, Refused) else None
    return f"Mend {fault.where if fault and fault.where else 'it'}, or log in again."


def _entry(table: object, host: str) -> tuple[str, object]:
    """Keys may be bare hosts or URLs, and Docker Hub goes by three names."""
    wanted = _HUB if host in _HUB else (host.lower(),)
    for key, value in table.items() if isinstance(table, dict) else ():
        if re.sub(r"^https?://", "", key).partition("/")[0].lower() in wanted:
            return key, value
    return host, None


def _inline(entry: object) -> Credentials | None:
    if token := dig(entry, "identitytoken"):
        return Credentials(IDENTITY_TOKEN, str(token))
    if encoded := dig(entry, "auth"):
        username, _, password = base64.b64decode(str(encoded)).decode().partition(":")
        return Credentials(username, password)
    username, password = dig(entry, "username"), dig(entry, "password")
    return Credentials(str(username), str(password)) if username and password else None


def _ask_helper(helper: str, server: str) -> Credentials | None:
    program = f"docker-credential-{helper}"
    command = [shutil.which(program) or program, "get"]  # Windows finds no .cmd file by itself.
    try:
        done = subprocess.run(
            command, input=server.encode(), capture_output=True, timeout=_HELPER_SECONDS
        )
        if done.returncode and b"not found" in done.stdout + done.stderr:
            return None
        done.check_returncode()
        answer: JsonObject = jsontext.parse_object(done.stdout)
        return Credentials(str(answer["Username"]), str(answer["Secret"]))
    except FileNotFoundError:
        raise Unreachable(f"Docker's config names {program}, which is not installed.") from None
    except (subprocess.SubprocessError, Refused, KeyError):
        raise Unreachable(f"{program} gave no credentials for {server}. Log in again.") from None
