"""`cartex inspect`: print what artifact files and plain folders hold. It writes nothing."""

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
from cartex.core.policy.evaluator import Policies
from cartex.core.policy.trial import inspect_folder_with_policies, inspect_with_policies
from cartex.core.reports import Integrity
from cartex.core.review.inspect import Inspection
from cartex.core.trust.context import Context
from cartex.system.files import read_input
from cartex.system.policies import read_policy


@click.command("inspect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=options.PATH)
@options.trust
@options.signer
@click.option(
    "--policy",
    "policy_paths",
    metavar="FILE",
    multiple=True,
    type=options.PATH,
    help="Also try this policy file on the content. It can be repeated.",
)
@click.option("--agent-card", is_flag=True, help="Print a cartridge's A2A AgentCard instead.")
@click.option(
    "--url", metavar="URL", help="With --agent-card, the URL at which the agent is served."
)
@options.as_json
def command(
    paths: tuple[Path, ...],
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    policy_paths: tuple[Path, ...],
    agent_card: bool,
    url: str | None,
    as_json: bool,
) -> None:
    """Verify artifacts and show what they contain. Unsigned content is marked as such.

    A PATH can also be the plain folder of a skill or a plugin, which needs no key.
    """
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
    policies = Policies(tuple(map(read_policy, policy_paths)))
    report_on_each(
        paths,
        lambda path: _inspect(path, context, policies),
        lambda findings: Inspection(**vars(verify.unreadable(findings))),
        _show_inspection,
        as_json,
    )


def _inspect(path: Path, context: Context, policies: Policies) -> Inspection:
    """Inspect a file or a folder, and add the findings of the policies."""
    if not path.is_dir():
        return inspect_with_policies(read_input(path), context, policies)
    from cartex.system.plain_folder import read_plain_folder

    return inspect_folder_with_policies(read_plain_folder(path), context, policies)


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
