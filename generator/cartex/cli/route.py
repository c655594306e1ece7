import sys

import click

from cartex.agent.search_inputs import Library
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.core.search.routing import route
from cartex.system.context import device_context

_SHORTLIST = 12


@click.command("route")
@click.argument("query")
@options.search_sources
@options.as_json
def command(query: str, within: tuple[str, ...], as_json: bool) -> None:
    """Name the one skill that should handle a request. It exits 1 if no skill clearly wins."""
    library = Library.open(within, device_context())
    library.fetch_best(query, ["cartridge"], _SHORTLIST)
    chosen = route(query, library.documents)
    if as_json:
        print_json(chosen.to_json())
    elif chosen.ok:
        print_line(str(chosen.skill))
        print_notice(f"From {chosen.publisher}/{chosen.artifact}@{chosen.version}. {chosen.reason}")
    else:
        print_notice(f"No skill clearly wins. {chosen.reason}")
    sys.exit(int(not chosen.ok))
