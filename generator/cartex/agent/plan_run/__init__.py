"""Run a plan's steps as tool calls on MCP servers, so that no call is made twice by accident.

- `runner` decides which call comes next, and `account` says what became of each step.
- `journal` records each call before and after it is made, and `journal_file` stores those records.
- `settings` reads the list of servers, `servers` talks to them, and `redaction` hides their secrets.
- `arguments` puts inputs and earlier results into a step's arguments.
"""

__all__ = [
    "account",
    "arguments",
    "journal",
    "journal_file",
    "redaction",
    "runner",
    "servers",
    "settings",
]
