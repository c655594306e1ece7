"""The `cartex memory` group, which manages what an agent remembers.

The memories are in a JSON file of their own, or in a cartridge's SAVE rows, which are outside its
signed content. Each subcommand has a module, and `shared` has what they have in common.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "memory",
    package="cartex.cli.memory",
    help="Keep what an agent learns, in a file of its own or in a cartridge's unsigned SAVE rows.",
    sections={
        "Change a memory": {
            "observe": "Record a raw trace, which may become a candidate later.",
            "propose": "Record a candidate, which is not recalled until it is accepted.",
            "review": "Mark a memory as a candidate, as needing clarification, or as confirmed.",
            "accept": "Make a memory active, so that it is recalled.",
            "correct": "Replace a memory by one with other text.",
            "retire": "Stop recalling a memory, and keep its text.",
            "forget": "Erase a memory's text.",
        },
        "Read": {
            "recall": "Find the active memories that match a query.",
            "list": "Show the memories, and the state of each.",
            "export": "Print the active memories, or the audit log, as OACS records.",
        },
        "In a cartridge": {
            "add": "Record something that was learned about a codebase, as active at once.",
            "merge": "Merge the memories of several copies of one cartridge.",
        },
    },
)

__all__ = [
    "accept",
    "add",
    "command",
    "correct",
    "export",
    "forget",
    "list",
    "merge",
    "observe",
    "propose",
    "recall",
    "retire",
    "review",
    "shared",
]
