"""Find the plugins in a publisher's folder, and put one into a cartridge. Nothing is written.

A plugin is a folder of skills, commands, agents, hooks and MCP servers, which a host loads as one.
A marketplace is a repository with a file that lists plugins. `marketplace` reads that file, `find`
finds the plugins, `card` reads how a manifest describes one, and `store` adds one to a cartridge.
"""

__all__ = ["card", "find", "marketplace", "store"]
