"""Start MCP servers and call their tools, through the official SDK.

Each server is a child process that speaks over its standard input and output. What it prints as
errors goes to a temporary file, and is shown only if it fails to start.
"""

import asyncio
import logging
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TextIO

from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from cartex import __version__
from cartex.agent.plan_run.settings import ServerSettings
from cartex.core.artifacts.plan.monitor import Status
from cartex.core.artifacts.plan.plan import MAX_SUGGESTION_CANDIDATES, Step
from cartex.core.base.findings import Finding, Refused, Unreachable, error
from cartex.core.base.messages import listing, quoted, suggestion
from cartex.core.parsing import jsontext

START_SECONDS = 60
"""How long a server may take to start and to list its tools."""

# These errors come from the SDK or from a proxy, and say only that the tool's answer was lost.
_LOST_ANSWER_CODES = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)
_MAX_FINDINGS = 50

# With no handler, Python would print the SDK's log, which can quote a server's secrets.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class ToolAnswer(NamedTuple):
    """What came of one call: it committed with a result, or it failed or is unknown for a reason."""

    status: Status
    result: Any = None
    reason: str = ""


class ToolServer:
    """One server that has started."""

    def __init__(self, name: str, client: Client, tools: set[str]) -> None:
        self.name, self.tools, self._client = name, tools, client
        self.has_stopped = False

    async def call(
        self, tool: str, arguments: dict[str, Any], timeout_ms: int | None
    ) -> ToolAnswer:
        """Send one request, exactly once. Whatever is not a clear answer gives an unknown status."""
        try:
            async with asyncio.timeout(timeout_ms and timeout_ms / 1000):
                # `Client.call_tool` sends the request again in some cases. The session never does.
                result = await self._client.session.call_tool(tool, arguments)
        except TimeoutError:
            return ToolAnswer(Status.UNKNOWN, reason=f"No answer came within {timeout_ms:,} ms.")
        except ConnectionClosedError:
            self.has_stopped = True
            reason = f"The server {self.name} stopped before it answered."
            return ToolAnswer(Status.UNKNOWN, reason=reason)
        except MCPError as problem:
            status = Status.UNKNOWN if problem.code in _LOST_ANSWER_CODES else Status.FAILED
            return ToolAnswer(status, reason=problem.message)
        except (ValueError, RuntimeError):
            reason = "The server's answer is not a tool's result, or asks for more input."
            return ToolAnswer(Status.UNKNOWN, reason=reason)
        return _answer_from(result)


def _answer_from(result: types.CallToolResult) -> ToolAnswer:
    """Take the structured content if there is any, or else the text, as JSON if it is JSON."""
    text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
    if result.is_error:
        return ToolAnswer(Status.FAILED, reason=text or "The tool reported an error.")
    if result.structured_content is not None:
        return ToolAnswer(Status.COMMITTED, result.structured_content)
    with suppress(Refused):
        return ToolAnswer(Status.COMMITTED, jsontext.parse(text))
    return ToolAnswer(Status.COMMITTED, text)


@asynccontextmanager
async def servers_for(
    steps: list[Step], settings: ServerSettings
) -> AsyncIterator[dict[str, ToolServer]]:
    """Start the servers, yield the one for each step's id, and finally stop them.

    If every step names its server, only those are started. Raise `Unreachable` if one doesn't
    start, and `Refused` if a step's tool is on no server, or on several.
    """
    named = {step.service for step in steps}
    names = [name for name in settings.servers if name in named or named - settings.servers.keys()]
    loop = asyncio.get_running_loop()
    started: dict[str, asyncio.Future[ToolServer | str]] = {n: loop.create_future() for n in names}
    finished = asyncio.Event()
    tasks = {n: loop.create_task(_keep_running(n, settings, started[n], finished)) for n in names}
    try:
        servers = {}
        for name in names:
            server = await asyncio.shield(started[name])
            if isinstance(server, str):
                raise Unreachable(f"The server {name} didn't start: {server}")
            servers[name] = server
        yield _assign(steps, servers, settings.left_out)
    finally:
        finished.set()
        for name in names:
            if not started[name].done():
                tasks[name].cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _keep_running(
    name: str,
    settings: ServerSettings,
    started: asyncio.Future[ToolServer | str],
    finished: asyncio.Event,
) -> None:
    """Run one server until `finished` is set. Give `started` the server, or why it didn't start."""
    entry = settings.servers[name]
    parameters = StdioServerParameters(
        command=entry.command or "", args=entry.args, env=entry.env, cwd=entry.cwd
    )
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        client = Client(
            stdio_client(parameters, errlog=log),
            client_info=types.Implementation(name="cartex", version=__version__),
            validate_tool_results=False,  # A call has had its effect even if its result is odd.
        )
        try:
            async with asyncio.timeout(START_SECONDS) as timeout, client:
                tools = await _tool_names(client)
                timeout.reschedule(None)
                started.set_result(ToolServer(name, client, tools))
                await finished.wait()
        except Exception as problem:  # The SDK raises many types, often in groups.
            if not started.done():
                started.set_result(settings.redactor.text(_why_not_started(problem, log)))


async def _tool_names(client: Client) -> set[str]:
    names: set[str] = set()
    cursor = None
    while client.server_capabilities.tools is not None:
        page = await client.list_tools(cursor=cursor)
        names.update(tool.name for tool in page.tools)
        if not (cursor := page.next_cursor):
            break
    return names


def _why_not_started(problem: BaseException, log: TextIO) -> str:
    while isinstance(problem, BaseExceptionGroup):
        problem = problem.exceptions[0]
    if isinstance(problem, TimeoutError):
        reason = f"it didn't answer within {START_SECONDS} seconds."
    elif isinstance(problem, OSError):
        reason = f"{problem.filename}: {problem.strerror}."
    else:
        reason = f"{problem}."
    log.seek(0)
    last_line = ""
    for line in log:
        last_line = line.strip() or last_line
    return f"{reason} It last printed: {last_line}" if last_line else reason


def _assign(
    steps: Iterable[Step], servers: dict[str, ToolServer], left_out: list[str]
) -> dict[str, ToolServer]:
    assigned: dict[str, ToolServer] = {}
    findings: list[Finding] = []
    for step in steps:
        # A `service` that is no server's name is only a label, as in plans written for OAK.
        is_named = step.service in servers or step.service in left_out
        candidates = [s for s in servers.values() if not is_named or s.name == step.service]
        offering = [server for server in candidates if step.action in server.tools]
        if len(offering) == 1:
            assigned[step.id] = offering[0]
        elif offering:
            names = listing(server.name for server in offering)
            message = f"{names} each have the tool {quoted(step.action)}. Name one as `service`."
            findings.append(error("tool-ambiguous", message, f"step {step.id}"))
        else:
            known = sorted(tool for server in candidates for tool in server.tools)
            subject = f"The server {step.service} has no" if is_named else "No server has a"
            message = f"{subject} tool {quoted(step.action)}."
            message += suggestion(step.action, known[:MAX_SUGGESTION_CANDIDATES])
            if left_out:
                message += f" Remote and disabled servers are not used: {listing(left_out)}."
            findings.append(error("tool-unknown", message, f"step {step.id}"))
        if len(findings) == _MAX_FINDINGS:
            break
    if findings:
        raise Refused(*findings)
    return assigned
