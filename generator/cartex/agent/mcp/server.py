"""Put the tools and the skills extension together as one MCP server, and run it over stdio.

While it runs, the SDK points the process's standard output at standard error, so that only the
protocol reaches the client. Requests are worked on in one other thread, in turn: `SkillLibrary` is
not safe to share between threads, and the event loop stays free to answer a ping or a cancellation.
Through the tools, the server reads its sources from the disk or the network, and writes the
device's state and any memory store.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from mcp import types
from mcp.server import Server, apply_extensions
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from cartex import __version__
from cartex.agent.mcp.memory_tools import memory_tools
from cartex.agent.mcp.skill_tools import skill_tools
from cartex.agent.mcp.skills_extension import RequestContext, SignedSkills
from cartex.agent.mcp.tools import reason_for, text_result
from cartex.agent.memory.store import MemoryStore
from cartex.agent.skills.library import SkillLibrary
from cartex.core.base.findings import CartexError
from cartex.core.base.messages import quoted

_INSTRUCTIONS = (
    "Before a task that may have an established procedure, call search or route to find a skill, "
    "and then read_skill. A signature shows who published a skill, and not that it is safe."
)


def make_server(library: SkillLibrary, memory: MemoryStore | None = None) -> Server[Any]:
    """Return a server for the library's skills. It has memory tools only if there is a `memory`."""
    offered = [*skill_tools(library), *(memory_tools(memory) if memory else ())]
    tools = {tool.name: tool for tool in offered}
    worker = ThreadPoolExecutor(max_workers=1)

    async def run(work: Callable[[], Any]) -> Any:
        return await asyncio.wrap_future(worker.submit(work))

    async def list_tools(_: RequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.describe() for tool in offered])

    async def call_tool(
        _: RequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if (tool := tools.get(params.name)) is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}.")
        try:
            arguments = tool.arguments.read(params.arguments or {})
            result: types.CallToolResult = await run(lambda: tool.run(arguments))
        except (CartexError, OSError) as problem:
            return text_result(reason_for(problem), is_error=True)
        return result

    server: Server[Any] = Server(
        "cartex",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    apply_extensions(server, [SignedSkills(library, run)])
    return server


def serve(server: Server[Any]) -> None:
    """Answer requests on standard input and output, until the client closes the input."""

    async def over_stdio() -> None:
        async with stdio_server() as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    asyncio.run(over_stdio())
