"""The `cartex context` group, with one module for each subcommand.

Context is the passages from skills, knowledge and memories that a model is given with a question.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "context",
    package="cartex.cli.context",
    help="Put together context for a question.",
    sections={
        "Commands": {
            "build": "Sign the best passages for a question as a capsule bundle.",
        }
    },
)

__all__ = ["build", "command"]
