"""Find and read signed skills for an agent, without installing them. Nothing here knows of MCP.

Start with `library`, whose `SkillLibrary` searches, routes and reads across several sources.
`source` defines what a source offers, and `exchange_source` and `local_sources` implement it for an
Exchange, for cartridge files and for what a project has installed.
"""

__all__ = ["exchange_source", "library", "local_sources", "source"]
