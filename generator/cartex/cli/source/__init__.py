"""The `cartex source` group, with one module for each subcommand.

A source is an Exchange (a static site of signed artifacts) that this device installs from. To pin
its key is to remember it, and to refuse later builds that an unrelated key signed. `shared` prints
a source.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "source",
    package="cartex.cli.source",
    help="Name the Exchanges that you install from, and pin their keys.",
    sections={
        "Commands": {
            "add": "Add an Exchange as a source, and pin its key.",
            "list": "Show the sources and their pinned keys.",
            "remove": "Remove a source.",
        }
    },
)

__all__ = ["add", "command", "list", "remove", "shared"]
