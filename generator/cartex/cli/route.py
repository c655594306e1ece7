"""`cartex route`: print the name of the skill that best fits a request.

It reads what --in names. From an Exchange, it downloads the cartridges that match best, to compare
the skills inside them. It installs and runs nothing.
"""

import sys

import click

from cartex.agent.search_inputs import SearchInputs
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.system.context import device_context


@click.command("route")
@click.argument("query")
@options.search_sources
@options.as_json
def command(query: str, sources: tuple[str, ...], as_json: bool) -> None:
    """Print the name of the skill that should handle a request.

    It exits 1 if no skill is clearly the best.
    """
    choice = SearchInputs.open(sources, device_context()).route(query)
    if as_json:
        print_json(choice.to_json())
    elif choice.ok:
        print_line(str(choice.skill))
        print_notice(f"From {choice.publisher}/{choice.artifact}@{choice.version}. {choice.reason}")
    else:
        print_notice(f"No skill clearly wins. {choice.reason}")
    sys.exit(int(not choice.ok))
