"""Runs of a plan against `bank_server.py`, in the current folder."""

import json
import sys
from pathlib import Path

KEY = 'hunter2/"swordfish"'
RUN = ("plan", "run", "plan.json", "--servers", "mcp.json", "--journal", "journal")


def server(*arguments):
    script = str(Path(__file__).with_name("bank_server.py"))
    return {"command": sys.executable, "args": [script, *arguments], "env": {"BANK_KEY": KEY}}


def step(name, after="", params=None, **fields):
    arguments = {"id": name, **(params or {})}
    return {"id": name, "action": "transfer", "after": after.split(), "params": arguments, **fields}


def set_up(*steps, faults=None, servers=None, **fields):
    Path("plan.json").write_text(json.dumps({"plan": "pay", "steps": steps, **fields}))
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers or {"bank": server()}}))
    Path("faults.json").write_text(json.dumps(faults or {}))


def received():
    """The calls that took effect, as the server counted them."""
    path = Path("calls.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def calls():
    return [call["id"] for call in received()]


def reconcile(cli, name, *flags, status=0):
    return cli("plan", "reconcile", name, "--journal", "journal", *flags, status=status)
