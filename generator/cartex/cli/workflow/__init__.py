"""The `cartex workflow` group, with one module for each subcommand.

A workflow is an ACX document that describes how several agents, its participants, work together.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "workflow",
    package="cartex.cli.workflow",
    help="Find cartridges for the participants of a workflow.",
    sections={
        "Commands": {
            "ready": "Check that there is a cartridge for each participant.",
        }
    },
)

__all__ = ["command", "ready"]
