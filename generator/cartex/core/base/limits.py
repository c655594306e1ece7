"""The limits on the size of untrusted input, which keep it from using up time and memory.

`LIMITS` holds the defaults. A caller of the library can pass other values.
"""

from dataclasses import dataclass

from cartex.core.base.findings import Refused, error

MIB = 1 << 20


class LimitExceeded(Refused):
    """The input is larger than one of the `Limits` allows."""


@dataclass(frozen=True, slots=True)
class Limits:
    """How large an input may be. Larger input is refused at once, with the name of the limit."""

    cartridge_bytes: int = 512 * MIB
    """The size of a cartridge, and separately the total size of its files once decompressed."""
    cartridge_objects: int = 100_000
    """The number of rows in any one table of a cartridge."""
    document_bytes: int = 32 * MIB
    """The size of a JSON, YAML or TOML file. A YAML alias counts as the text it stands for."""
    document_depth: int = 100
    """How deeply lists and objects may nest in such a file."""
    exchange_bytes: int = 64 << 30
    """The size of an Exchange that is pulled or mirrored, with 4 KiB added for each file."""
    plan_steps: int = 100_000
    """The number of steps in one plan."""
    search_budget: int = 200_000
    """How many states or candidates to try for one property before its verdict is `unknown`."""
    policy_bytes: int = MIB
    """The size of a policy file."""
    repository_bytes: int = 2 << 30
    """The total size of the files in a commit that is fetched from a git repository."""
    repository_files: int = 200_000
    """The number of files and folders in such a commit."""
    upstreams: int = 1_000
    """The number of git repositories that one registry republishes."""
    marketplace_plugins: int = 2_000
    """The number of plugins that a marketplace's file lists."""
    journal_bytes: int = 1024 * MIB
    """The size of the journal of a plan's run."""
    benchmark_tasks: int = 10_000
    """The number of tasks in a benchmark, or in a skill's evals."""
    agent_output_bytes: int = MIB
    """How much an agent may print for one task of a benchmark."""
    sandbox_folder_bytes: int = 512 * MIB
    """How much that agent may write to each of the writable folders in its sandbox."""
    capsule_text_bytes: int = MIB
    """The size of one Markdown or text file that goes into a capsule."""
    capsule_recipients: int = 100
    """The number of keys that one capsule is encrypted to."""
    mcp_argument_characters: int = 10_000
    """The length of a query, a name or a path that an agent sends to the MCP server."""
    mcp_page_characters: int = 24_000
    """How much of a file, or of memories, one result of an MCP tool holds."""
    mcp_resource_bytes: int = 16 * MIB
    """The size of a file that is served as an MCP resource."""
    memory_bytes: int = 64 << 10
    """The size of one memory that is proposed or corrected, as JSON."""
    memory_store_bytes: int = 16 * MIB
    """The size up to which a memory store takes new memories, with its audit log."""
    plan_servers: int = 100
    """The number of MCP servers in the file that a plan is run with."""

    def enforce(self, name: str, amount: int, what: str, where: str = "") -> None:
        """Raise `LimitExceeded` if `amount` is greater than the limit called `name`.

        `what` starts the message, and says what was measured, as in "The file's size".
        """
        limit: int = getattr(self, name)
        if amount > limit:
            message = f"{what} is past the limit {name} = {limit:,}. Make it smaller or split it."
            raise LimitExceeded(error("limit-exceeded", message, where))


LIMITS = Limits()
