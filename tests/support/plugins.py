"""A small plugin with a hook, a server, a command and a skill."""

from support import made

FILES = {
    ".claude-plugin/plugin.json": {"name": "Ship.it", "version": "1.0.0", "license": "MIT"},
    ".mcp.json": {"mcpServers": {"db": {"command": "./db"}}},
    "hooks/hooks.json": {
        "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./guard.sh"}]}]}
    },
    "guard.sh": "#!/bin/sh\n",
    "commands/ship now.md": "Ship.\r\n",
    "skills/deploy/SKILL.md": made.skill_text("deploy"),
}


def folder(path, changes=None):
    made.write(path, FILES | (changes or {}))
    (path / "guard.sh").chmod(0o755)
    return path
