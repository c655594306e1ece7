"""An MCP server that moves money, notes each call in `calls.jsonl`, and misbehaves when told to.

With --sdk it is built on the official SDK. Otherwise it speaks the protocol itself, because that
starts fifty times faster. `faults.json` maps "before ID" or "after ID" to what happens there, once.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

TOOLS = ("approve", "transfer", "notify")


def fault(moment):
    faults = json.loads(Path("faults.json").read_text()) if Path("faults.json").exists() else {}
    if moment not in faults or Path(f"{moment}.done").exists():
        return None
    Path(f"{moment}.done").touch()
    if faults[moment] in ("kill runner", "interrupt runner"):
        os.kill(os.getppid(), signal.SIGKILL if "kill" in faults[moment] else signal.SIGINT)
    if faults[moment] in ("kill runner", "kill server"):
        os.kill(os.getpid(), signal.SIGKILL)
    if faults[moment] in ("hang", "interrupt runner"):
        time.sleep(60)
    return faults[moment]


def call(id: str, value=None, meet: str = "") -> dict:
    """`meet` names another call, which must arrive before this one is answered."""
    if fault(f"before {id}") == "refuse":
        raise ValueError(f"Refused, though the key is {os.environ.get('BANK_KEY')}.")
    with open("calls.jsonl", "a") as calls:
        calls.write(json.dumps({"id": id, "value": value}) + "\n")
    while meet and f'"{meet}"' not in Path("calls.jsonl").read_text():
        time.sleep(0.01)
    fault(f"after {id}")
    return {"id": id, "value": value, "key": os.environ.get("BANK_KEY")}


def answer(request):
    params = request.get("params", {})
    if request["method"] == "initialize":
        info, version = {"name": "bank", "version": "1"}, params["protocolVersion"]
        result = {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
    elif request["method"] == "tools/list":  # One tool a page.
        page = int(params.get("cursor", 0))
        result = {"tools": [{"name": TOOLS[page], "inputSchema": {"type": "object"}}]}
        result |= {"nextCursor": str(page + 1)} if page + 1 < len(TOOLS) else {}
    elif request["method"] != "tools/call":
        return {"error": {"code": -32601, "message": "Method not found"}}
    elif "raw" in params["arguments"]:
        return params["arguments"]["raw"]
    else:
        try:
            result = {
                "content": [{"type": "text", "text": json.dumps(call(**params["arguments"]))}]
            }
        except ValueError as refusal:
            result = {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
    return {"result": result}


def reply(request):
    message = {"jsonrpc": "2.0", "id": request["id"], **answer(request)}
    with WRITING:
        print(json.dumps(message), flush=True)
    if request["method"] == "tools/call":
        fault(f"answered {request['params']['arguments'].get('id')}")


WRITING = threading.Lock()

if __name__ == "__main__":
    if "--sdk" in sys.argv:
        from typing import Any

        from mcp.server import MCPServer

        def tool(id: str, value: Any = None, meet: str = "") -> dict[str, Any]:
            return call(id, value, meet)

        server = MCPServer("bank")
        for name in TOOLS:
            server.tool(name)(tool)
        server.run()
    else:
        for request in map(json.loads, sys.stdin):
            if "id" in request:
                threading.Thread(target=reply, args=[request], daemon=True).start()
