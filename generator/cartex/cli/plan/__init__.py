"""`cartex plan`: each subcommand has a module of its own."""

from cartex.cli.shared.groups import LazyGroup

command = LazyGroup(
    "plan",
    package="cartex.cli.plan",
    help="Prove a plan or workflow safe before it runs, and watch a plan while it does.",
    sections={
        "Commands": {
            "check": "Decide its properties, or show the run that breaks one.",
            "monitor": "Stop at the first event that the plan forbids.",
        }
    },
)
