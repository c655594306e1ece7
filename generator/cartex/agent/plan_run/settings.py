"""Read the file that says how to start each MCP server: `{"mcpServers": {NAME: {...}}}`.

This module reads that file, and the environment variables that it names. It starts nothing.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict

from cartex.agent.plan_run.redaction import Redactor, secrets_in_arguments
from cartex.core.base.findings import UsageError
from cartex.core.base.limits import LIMITS
from cartex.core.parsing.models import CamelModel
from cartex.system.files import read_as

_VARIABLE = re.compile(r"\$\{(?:env:(?!-))?([A-Za-z_]\w*+)(?::-([^{}]*+))?\}")
"""Cursor and VS Code write `${env:NAME}`, where other hosts write `${NAME}`."""


class ServerEntry(CamelModel):
    """One server. Each host adds keys of its own, so unknown keys are ignored."""

    model_config = ConfigDict(extra="ignore")

    command: str | None = None
    """The program to start. A remote server has none, and is not used."""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str | None = None
    disabled: bool = False


class _ServersFile(CamelModel):
    model_config = ConfigDict(extra="ignore")

    mcp_servers: dict[str, ServerEntry]


@dataclass(frozen=True)
class ServerSettings:
    """The servers that can be started, by name, and what hides their secrets."""

    servers: dict[str, ServerEntry]
    left_out: list[str]
    """The names of the servers that are remote or disabled."""
    redactor: Redactor


def read_server_settings(path: Path) -> ServerSettings:
    """Read the file, and replace each `${NAME}` or `${NAME:-default}` from the environment.

    Raise `Refused` if the file is invalid, and `UsageError` if a variable is not set.
    """
    secrets: list[str] = []

    def variable(match: re.Match[str]) -> str:
        value = os.environ.get(match[1]) or match[2]
        if value is None:
            state = "empty" if match[1] in os.environ else "not set"
            raise UsageError(f"{path} uses the environment variable {match[1]}, which is {state}.")
        secrets.append(value)
        return value

    entries = read_as(_ServersFile, path).mcp_servers
    LIMITS.enforce("plan_servers", len(entries), "The number of servers", str(path))
    servers, left_out = {}, []
    for name, entry in entries.items():
        if entry.disabled or not entry.command:
            left_out.append(name)
            continue
        servers[name] = server = ServerEntry(
            command=_VARIABLE.sub(variable, entry.command),
            args=[_VARIABLE.sub(variable, argument) for argument in entry.args],
            env={key: _VARIABLE.sub(variable, value) for key, value in entry.env.items()},
            cwd=entry.cwd and _VARIABLE.sub(variable, entry.cwd),
        )
        secrets += [*server.env.values(), *secrets_in_arguments(server.args)]
    return ServerSettings(servers, left_out, Redactor(secrets))
