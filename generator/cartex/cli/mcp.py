"""`cartex mcp`: serve verified skills, and optionally a memory, to an agent over MCP.

It speaks the Model Context Protocol on standard input and output, and prints notices to standard
error. It contacts the sources, and records what it learns in this device's state. It installs
nothing, and writes to a project only if --memory names a file there.
"""

from pathlib import Path

import click
from pydantic import BaseModel

from cartex.agent.memory.store import MemoryStore
from cartex.agent.skills.library import SkillLibrary
from cartex.cli.shared import options
from cartex.cli.shared.checking import verification_context
from cartex.cli.shared.output import print_notice
from cartex.core.base.findings import UsageError


@click.command("mcp")
@click.option(
    "--in",
    "sources",
    multiple=True,
    metavar="SOURCE",
    help="What to serve: a source's name, an Exchange's folder or URL, or a cartridge. Repeatable.  "
    "[default: what this project has installed]",
)
@click.option(
    "--memory", type=options.PATH, metavar="FILE", help="Offer memory tools for this store."
)
@options.actor
@options.grants
@options.trust
@options.signer
@options.require
def command(
    sources: tuple[str, ...],
    memory: Path | None,
    actor: str | None,
    grants: tuple[Path, ...],
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    require: str | None,
) -> None:
    """Let an agent search and read verified skills, as an MCP server over stdio."""
    if memory is None and (actor or grants):
        raise UsageError("--actor and --grants apply to a memory. Name one with --memory.")
    store = MemoryStore(memory, actor=actor, grants=grants) if memory else None
    library = SkillLibrary(sources, verification_context(trust, signer, require), print_notice)

    _import_sdk()
    from cartex.agent.mcp.server import make_server, serve

    serve(make_server(library, store))


def _import_sdk() -> None:
    """Import the MCP SDK so that each of its pydantic models is compiled only on first use.

    It defines hundreds of them, for several versions of the protocol, and a session uses few.
    Compiling them all takes about a fifth of the time that the server needs to start.
    """
    BaseModel.model_config["defer_build"] = True
    try:
        from mcp import types
    finally:
        del BaseModel.model_config["defer_build"]
    # Two threads make these, and older versions of pydantic compile a model without a lock.
    for model in (types.TextContent, types.CallToolResult):
        model.model_rebuild()
