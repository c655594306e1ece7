from pathlib import Path

import click

from cartex.cli import options
from cartex.cli.checking import context_from, judge_each, show_report
from cartex.cli.output import say, show_fields
from cartex.cli.tables import show_sections
from cartex.core import verification
from cartex.core.reports import Inspection, Integrity
from cartex.system.files import read_input


@click.command("inspect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.trust
@options.signer
@options.as_json
def command(
    paths: tuple[Path, ...], trust: Path | None, signer: Path | None, as_json: bool
) -> None:
    """Verify an artifact, and show what it holds, with what is unsigned set apart."""
    context = context_from(trust, signer)
    judge_each(
        paths,
        lambda path: verification.inspect(read_input(path), context),
        lambda findings: Inspection(**vars(verification.unreadable(findings))),
        show_inspection,
        as_json,
    )


def show_inspection(path: Path, inspection: Inspection) -> None:
    show_report(path, inspection)
    card = inspection.card
    if inspection.contents:
        say()
        if inspection.integrity is Integrity.UNSIGNED:
            say("Nothing below is signed.", colour="yellow")
        say(card.name, bold=True)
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
