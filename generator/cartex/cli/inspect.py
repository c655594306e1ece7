"""`cartex inspect`: verify artifact files and print their contents. It writes nothing."""

import json
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import (
    open_cartridge,
    report_on_each,
    show_report,
    verification_context,
)
from cartex.cli.shared.output import print_line, print_notice, show_fields
from cartex.cli.shared.tables import show_sections
from cartex.core import verify
from cartex.core.reports import Integrity
from cartex.core.review import inspect
from cartex.core.review.inspect import Inspection
from cartex.system.files import read_input


@click.command("inspect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.trust
@options.signer
@click.option("--agent-card", is_flag=True, help="Print a cartridge's A2A AgentCard instead.")
@click.option(
    "--url", metavar="URL", help="With --agent-card, the URL at which the agent is served."
)
@options.as_json
def command(
    paths: tuple[Path, ...],
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    agent_card: bool,
    url: str | None,
    as_json: bool,
) -> None:
    """Verify artifacts and show what they contain. Unsigned content is marked as such."""
    context = verification_context(trust, signer)
    if agent_card:
        from cartex.core.artifacts.cartridge.agent_card import card_of

        for path in paths:
            _, cartridge = open_cartridge(path, context)
            if not url:
                print_notice(
                    "This card names no interface, so A2A clients will reject it. Pass --url with "
                    "the address at which the agent is served."
                )
            card = card_of(cartridge, url)
            click.echo(json.dumps(card, indent=None if as_json else 2))
        return
    report_on_each(
        paths,
        lambda path: inspect.inspect(read_input(path), context),
        lambda findings: Inspection(**vars(verify.unreadable(findings))),
        _show_inspection,
        as_json,
    )


def _show_inspection(path: Path, inspection: Inspection) -> None:
    show_report(path, inspection)
    card = inspection.card
    if inspection.contents:
        print_line()
        if inspection.integrity is Integrity.UNSIGNED:
            print_line("Nothing below is signed.", colour="yellow")
        print_line(card.name, bold=True)
        show_fields(
            {
                "about": " ".join(card.description.split()),
                "authors": ", ".join(str(author["name"]) for author in card.authors),
                "license": card.license,
                "tags": ", ".join(card.tags),
                "homepage": card.homepage,
            }
        )
        show_sections(inspection.sections())
