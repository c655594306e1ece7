"""Serve skills and memories to an agent over MCP, the Model Context Protocol, with its official SDK.

Start with `server`. `tools` says what a tool is, and `skill_tools` and `memory_tools` define them.
`skills_extension` serves the same skills as resources. All checks are made in `cartex.agent.skills`
and `cartex.agent.memory`, so this package only translates.
"""

__all__ = ["memory_tools", "server", "skill_tools", "skills_extension", "tools"]
