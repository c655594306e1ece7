"""The `cartex memory` group, which manages the memories that an agent keeps in a cartridge.

They are stored as SAVE rows, outside the cartridge's signed content (its ROM), so the signature
stays valid. Each subcommand has a module, and `shared` has the option that they have in common.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "memory",
    package="cartex.cli.memory",
    help="Keep what an agent learns in a cartridge's unsigned SAVE rows. Its signature stays valid.",
    sections={
        "Commands": {
            "add": "Record something that was learned about a codebase.",
            "list": "Show a cartridge's memories, and which of them are used here.",
            "merge": "Merge the memories of several copies of one cartridge.",
        }
    },
)

__all__ = ["add", "command", "list", "merge", "shared"]
