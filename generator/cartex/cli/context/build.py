"""`cartex context build`: select the passages that best answer a question, and sign them.

It reads what --in names, and downloads the best matches from an Exchange. It reads the signing key
and writes one capsule bundle: a signed file of context in the OACS format.
"""

from pathlib import Path

import click

from cartex.agent.search_inputs import SearchInputs
from cartex.author.bundle import bundle
from cartex.author.settings import CapsuleSettings
from cartex.author.sign import write_signed
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.capsule.assembly import ContextRequest, PassageChoice, assemble
from cartex.core.artifacts.description import table
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.messages import count
from cartex.core.oacs.records import GRANT
from cartex.core.reports import Identity, plain
from cartex.system import clock
from cartex.system.context import device_context

_MAX_DOWNLOADS_PER_EXCHANGE = 8
_MAX_EXCLUDED_SHOWN = 10


@click.command("build")
@click.argument("query")
@options.search_sources
@click.argument("more_sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--budget",
    type=BoundedInt(1, 10**9),
    required=True,
    metavar="TOKENS",
    help="Include at most this many tokens.",
)
@click.option("--scope", multiple=True, metavar="TAG", help="Use only memories that have this tag.")
@click.option(
    "--actor",
    metavar="ID",
    help="Use only memories that the grants among the sources let this actor read.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.PATH,
    default="context.capsule.json",
    show_default=True,
    help="Where to write the bundle.",
)
@click.option(
    "--publisher",
    default="local.context",
    show_default=True,
    metavar="NAME",
    help="The publisher name to sign under.",
)
@click.option(
    "--id",
    "identifier",
    metavar="ID",
    default="context",
    show_default=True,
    help="The bundle's id.",
)
@options.version
@options.key
@options.as_json
def command(
    query: str,
    sources: tuple[str, ...],
    more_sources: tuple[str, ...],
    budget: int,
    scope: tuple[str, ...],
    actor: str | None,
    output: Path,
    publisher: str,
    identifier: str,
    version: str | None,
    key: Path | None,
    as_json: bool,
) -> None:
    """Choose the passages that best answer QUERY within a budget, and sign them as a bundle."""
    context = device_context()
    inputs = SearchInputs.open([*sources, *more_sources], context)
    if not actor and any(record.type == GRANT for record in inputs.records):
        raise UsageError(
            "The sources hold access grants. Name the actor whose grants apply, with --actor."
        )
    inputs.download_best_matches(query, ["cartridge", "capsule"], _MAX_DOWNLOADS_PER_EXCHANGE)
    records, choices = assemble(
        ContextRequest(query, budget, scope, actor), inputs.documents, inputs.records, context.now
    )
    included = [choice for choice in choices if choice.included]
    excluded = [choice for choice in choices if not choice.included]
    if not as_json:
        _show_choices(included, excluded)
    with refusal_as_json(output, as_json):
        if not included:
            reason = (
                f"The best match was left out because {excluded[0].reason}."
                if excluded
                else "Nothing matches the query."
            )
            raise Refused(error("nothing-to-pack", f"No passage can be included. {reason}"))
        signed = bundle(
            records,
            Identity(publisher, identifier, version),
            CapsuleSettings(),
            load_signing_key(key),
            clock.stamp(),
        )
        write_signed(signed, output)
    show_findings(signed.findings, err=True)
    tokens_used = sum(choice.tokens for choice in included)
    if as_json:
        print_json(
            {
                "path": str(output),
                "ok": True,
                "budget": budget,
                "tokens": tokens_used,
                "passages": plain(choices),
            }
        )
    else:
        print_line(
            f"Wrote {output}: {count(len(included), 'passage')}, about {tokens_used:,} of {budget:,} tokens."
        )


def _show_choices(included: list[PassageChoice], excluded: list[PassageChoice]) -> None:
    """Print a table of the passages that were included, and one of the first that were not."""
    columns = ("Tokens", "Source", "Why")
    hidden = len(excluded) - _MAX_EXCLUDED_SHOWN
    note = f"And {hidden} more; --json lists them all." if hidden > 0 else ""
    show_sections(table("In", columns, map(_table_row, included)))
    show_sections(table("Out", columns, map(_table_row, excluded[:_MAX_EXCLUDED_SHOWN]), note))


def _table_row(choice: PassageChoice) -> tuple[int, str, str]:
    source = f"{choice.source} (hypothesis)" if choice.hypothesis else choice.source
    return choice.tokens, source, choice.reason
