"""`cartex new`: write a template for a skill, a plan, a workflow or a graph. It replaces no file."""

from pathlib import Path

import click

from cartex.author.scaffold import DRAFTS, scaffold
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line


@click.command("new")
@click.argument("kind", type=click.Choice(list(DRAFTS)))
@click.argument("name", type=options.PATH)
@options.as_json
def command(kind: str, name: Path, as_json: bool) -> None:
    """Write a first draft of a skill, a plan, a workflow or a graph.

    NAME is its name, and may be a path such as registry/sources/code-review.
    """
    path = scaffold(kind, name)
    if as_json:
        print_json({"path": str(path)})
    else:
        print_line(f"Wrote {path}. Edit it, then check it with `cartex lint`.")
