"""Blocking clients for the MCP server: the SDK's own, and one that writes plain JSON-RPC."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from cartex.agent.mcp.server import make_server
from cartex.agent.skills.library import SkillLibrary
from cartex.system.context import device_context

COMMAND = [sys.executable, "-m", "cartex", "mcp"]


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content or [block.text for block in result.content]

    def refusal(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        assert result.is_error, result.content
        (block,) = result.content
        return block.text

    def found(self, query, **more):
        return [skill["name"] for skill in self.call("search", query=query, **more)["skills"]]

    def tools(self):
        return [tool.name for tool in self.portal.call(self.client.list_tools).tools]


@contextmanager
def _connected(target):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(target)) as client,
    ):
        yield Agent(portal, client)


def in_process(*sources, memory=None):
    library = SkillLibrary(list(map(str, sources)), device_context(), print)
    return _connected(make_server(library, memory))


def over_stdio(*arguments):
    arguments = [*COMMAND[1:], *map(str, arguments)]
    return _connected(StdioServerParameters(command=COMMAND[0], args=arguments, env={**os.environ}))


@contextmanager
def plain_client(*arguments):
    """Yield a function that sends one request on protocol 2025-06-18, and returns the reply."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        def request(method, **params):
            send(id=1, method=method, params=params)
            return json.loads(server.stdout.readline())

        client = {"name": "test", "version": "1"}
        reply = request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        assert reply["result"]["protocolVersion"] == "2025-06-18"
        send(method="notifications/initialized")
        request.pid = server.pid
        yield request
        assert server.communicate()[0] == ""
    assert server.returncode == 0
