"""The `cartex plan` group, with one module for each subcommand.

A plan is a file that lists an agent's steps, with their order, locks and resources. `check`
examines the possible runs beforehand, and `monitor` follows a run that another program makes.
`run` makes the calls itself, and `reconcile` settles one that was never answered.
"""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "plan",
    package="cartex.cli.plan",
    help="Check a plan or a workflow, and run or monitor a plan.",
    sections={
        "Commands": {
            "check": "Check its properties, and show a run that violates one.",
            "run": "Check a plan, then run it on MCP servers, or resume its run.",
            "reconcile": "Record whether a call that was never answered took effect.",
            "monitor": "Follow a run, and stop at the first event that the plan forbids.",
        }
    },
)

__all__ = ["check", "command", "monitor", "reconcile", "run"]
