"""The `cartex capsule` group, with one module for each subcommand.

A capsule is context that one agent hands to another, in the OACS format. `acs` is OACS's own
command line. A bundle is a capsule that Cartex has signed together with the records that it names.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "capsule",
    package="cartex.cli.capsule",
    help="Work with OACS context capsules and the other records that `acs` prints.",
    sections={
        "Commands": {
            "inspect": "Check and explain records or a bundle.",
            "allows": "Ask whether grants allow an operation.",
            "bundle": "Sign a capsule and its records into one file.",
            "render": "Print a capsule as prompt-ready text.",
            "import": "Load a bundle into your own store.",
        }
    },
)

__all__ = ["allows", "bundle", "command", "import_", "inspect", "render"]
