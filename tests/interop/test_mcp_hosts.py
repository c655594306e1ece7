"""The MCP Inspector verifies `cartex mcp`, and real hosts connect after the manual's one line."""

import json
import re
import shlex

import pytest

from support import made
from support.outside import ROOT, program
from support.peers import Peer

pytestmark = pytest.mark.peers


@pytest.fixture
def exchange(team):
    for name in ("code-review", "release-notes"):
        team.add(made.packed(ROOT / "registry/sources" / name))
    return team.build()


def with_server_added(host, home, project, exchange):
    manual = (ROOT / "site/docs/guides/mcp.md").read_text()
    words = shlex.split(re.search(rf"`{host} (mcp add .*?)`", manual)[1])
    command = len(words) - 1 - words[::-1].index("cartex")
    words[command], words[-1] = program("cartex"), exchange
    if host == "gemini":  # Its `mcp list` waits only five seconds, which a busy machine may miss.
        words.insert(2, "--timeout=60000")
    peer = Peer(host, home)
    peer.run(*words, cwd=project)
    return peer


def test_the_inspector_verifies_every_skill(exchange, tmp_path):
    files = {"notes/é b.md": "Café.\r\n", "logo.png": b"\x89PNG\0\xff"}
    made.write(tmp_path, {"c.acx": made.packed(made.skill(tmp_path, files=files))})
    arguments = ["mcp", "--in", str(exchange), "--in", str(tmp_path / "c.acx")]
    server = {"command": program("cartex"), "args": arguments}
    made.write(tmp_path, {"mcp.json": {"mcpServers": {"cartex": server}}})
    done = Peer("mcp-inspector", tmp_path / "home").run(
        *("--cli", "--config", tmp_path / "mcp.json", "--server", "cartex"),
        *("--method", "skills/list", "--verify"),
    )
    assert "skill://org.example/review/review/logo.png" in done.stdout
    assert "release-notes/SKILL.md" in done.stdout


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_a_host_connects(host, exchange, tmp_path):
    done = with_server_added(host, tmp_path / "home", tmp_path, exchange).run(
        "mcp", "list", cwd=tmp_path
    )
    assert re.search(r"cartex: .* Connected", done.stdout + done.stderr)


def test_codex_connects_and_lists_the_tools(exchange, tmp_path):
    """`codex mcp list` doesn't connect, so this asks Codex's app server."""
    peer = with_server_added("codex", tmp_path / "home", tmp_path, exchange)
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "mcpServerStatus/list", "params": {}},
    )
    with peer.start("app-server", cwd=tmp_path) as server:
        server.stdin.writelines(json.dumps(request) + "\n" for request in requests)
        server.stdin.flush()
        reply = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    (status,) = reply["result"]["data"]
    assert set(status["tools"]) == {"search", "read_skill", "route"}
