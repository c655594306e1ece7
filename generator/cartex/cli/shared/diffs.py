"""Print the differences between two versions of an artifact to standard output."""

from cartex.cli.shared.output import print_line
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.description import fact_sections
from cartex.core.review.diff import Diff

_COLOUR_BY_LINE_PREFIX = {"+": "green", "-": "red", "@": "cyan"}


def show_diff(diff: Diff) -> None:
    """Print the facts that were added or removed, such as network hosts, and then each patch."""
    show_sections(fact_sections("New inside", diff.new_facts))
    show_sections(fact_sections("No longer inside", diff.removed_facts))
    for change in diff.changes:
        print_line()
        print_line(f"{change.status} {change.label}", bold=True)
        for line in change.patch:
            print_line("  " + line.expandtabs(4), colour=_COLOUR_BY_LINE_PREFIX.get(line[:1]))
    if not diff.changes:
        print_line("The content is the same.")
