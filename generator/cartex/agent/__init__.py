"""What an agent, or the program that runs it, does with artifacts on this device.

`search_inputs` opens Exchanges and artifacts so that they can be searched. `team` collects the
cartridges that could take part in a workflow. `memory` records and merges what an agent learned.
`capsule_import` loads a signed bundle of context into the user's own store, by way of `acs`.
`skills` finds and reads signed skills without installing them, and `mcp` serves them to an agent.
`plan_run` runs a plan on MCP servers, and `level_run` runs an agent on a benchmark.

Unlike `cartex.core`, these modules read and write files, contact Exchanges and run other programs.
"""

__all__ = [
    "acs",
    "capsule_import",
    "catalog_inputs",
    "level_run",
    "mcp",
    "memory",
    "plan_run",
    "search_inputs",
    "skills",
    "team",
]
