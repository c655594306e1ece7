"""The `cartex plan` group, with one module for each subcommand.

A plan is a file that lists an agent's steps, with their order, locks and resources. `check`
examines the possible runs beforehand, and `monitor` follows one real run. Neither runs a step.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "plan",
    package="cartex.cli.plan",
    help="Check a plan or a workflow before it runs, or monitor a plan while it runs.",
    sections={
        "Commands": {
            "check": "Check its properties, and show a run that violates one.",
            "monitor": "Follow a run, and stop at the first event that the plan forbids.",
        }
    },
)

__all__ = ["check", "command", "monitor"]
