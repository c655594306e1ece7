"""The `cartex harness` group, with one module for each subcommand.

In the ACX format, the harness is the host program that runs an agent. A cartridge lists the tools
and the model that it needs from it.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "harness",
    package="cartex.cli.harness",
    help="Check whether a host has what a cartridge needs.",
    sections={
        "Commands": {
            "check": "Match a cartridge's requirements to a host's tools and model.",
        }
    },
)

__all__ = ["check", "command"]
