"""The `cartex upstream` group, which republishes other people's git repositories in a registry.

Each subcommand has a module, and `shared` prints their results.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "upstream",
    package="cartex.cli.upstream",
    help="Republish the skills and plugins of git repositories, and follow their changes.",
    sections={
        "Commands": {
            "add": "List a git repository, and fetch its skills and plugins.",
            "sync": "Fetch the newest commits, and say what changed.",
        },
    },
)

__all__ = ["add", "command", "shared", "sync"]
