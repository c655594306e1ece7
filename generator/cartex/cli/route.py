"""`cartex route`: print the name of the skill that best fits a request, or check a whole catalog.

It reads what --in names. From an Exchange, it downloads the cartridges that match best, or with
--check all the current ones. It installs and runs nothing.
"""

import sys
import textwrap

import click

from cartex.agent.search_inputs import SearchInputs
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, print_notice, show_findings
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count
from cartex.system.context import device_context

_REQUEST_WIDTH = 100


@click.command("route")
@click.argument("query", required=False)
@options.search_sources
@click.option(
    "--check",
    is_flag=True,
    help="Take no QUERY, and list the skills that can't be told apart or that miss their own "
    "trigger examples. --in may then name a plain folder of skills.",
)
@options.as_json
def command(query: str | None, sources: tuple[str, ...], check: bool, as_json: bool) -> None:
    """Print the name of the skill that should handle a request.

    It exits 1 if no skill is clearly the best, or if --check finds something.
    """
    if check == (query is not None):
        raise UsageError("Give either a request or --check.")
    ok = _check(sources, as_json) if query is None else _route(query, sources, as_json)
    sys.exit(int(not ok))


def _route(request: str, sources: tuple[str, ...], as_json: bool) -> bool:
    choice = SearchInputs.open(sources, device_context()).route(request)
    if as_json:
        print_json(choice.to_json())
    elif choice.ok:
        print_line(str(choice.skill))
        print_notice(f"From {choice.publisher}/{choice.artifact}@{choice.version}. {choice.reason}")
    else:
        print_notice(f"No skill clearly wins. {choice.reason}")
    return choice.ok


def _check(sources: tuple[str, ...], as_json: bool) -> bool:
    # This imports the code that reads a publisher's folder, which routing has no need to wait for.
    from cartex.agent.catalog_inputs import check_sources

    report = check_sources(sources, device_context())
    if as_json:
        print_json(report.to_json())
        return report.ok
    for alike in report.look_alikes:
        print_line(f"{alike.skill} can't be told apart from {', '.join(alike.rivals)}.")
    for miss in report.missed_examples:
        if not miss.should_trigger:
            print_line(f"{miss.skill} is chosen for a request that is not meant for it:")
        elif miss.best_match:
            print_line(f"{miss.skill} loses its own example to {miss.best_match}:")
        else:
            print_line(f"{miss.skill} matches no word of its own example:")
        print_line(f"  {textwrap.shorten(miss.request, _REQUEST_WIDTH, placeholder='…')}")
    show_findings(report.findings)
    print_line(
        f"Checked {count(report.skills, 'skill')} and {count(report.examples, 'trigger example')}: "
        f"{len(report.look_alikes)} alike, {len(report.missed_examples)} missed."
    )
    if report.look_alikes or report.missed_examples:
        print_notice("Say in each description what sets the skill apart, in the words of requests.")
    return report.ok
