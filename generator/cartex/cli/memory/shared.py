"""The option that `cartex memory add` and `cartex memory list` have in common."""

import click

codebase_option = click.option(
    "--codebase",
    default=".",
    metavar="DIR|URL",
    help="The git repository that the memories are about.  [default: the current one]",
)
