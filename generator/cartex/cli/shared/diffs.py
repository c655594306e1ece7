"""Print the differences between two versions of an artifact to standard output."""

import click

from cartex.cli.shared.output import print_line
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import fact_sections
from cartex.core.base.messages import printable
from cartex.core.review.diff import Diff

_COLOUR_BY_LINE_PREFIX = {"+": "green", "-": "red", "@": "cyan"}


def show_diff(diff: Diff) -> None:
    """Print the facts that were added or removed, such as network hosts, and then each patch."""
    show_sections(fact_sections("New inside", diff.new_facts))
    show_sections(fact_sections("No longer inside", diff.removed_facts))
    for change in diff.changes:
        print_line()
        print_line(f"{change.status} {change.label}", bold=True)
        # A patch is printed in one call, because a call for each line is slow for a long one.
        styled = {line: _styled(line) for line in set(change.patch)}
        click.echo("".join(styled[line] for line in change.patch), nl=False)
    if not diff.changes:
        print_line("The content is the same.")


def _styled(line: str) -> str:
    text = printable("  " + line.expandtabs(4))
    return click.style(text, fg=_COLOUR_BY_LINE_PREFIX.get(line[:1])) + "\n"
