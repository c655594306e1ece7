from pathlib import Path

import click

from cartex.agent.search_inputs import Library
from cartex.author.bundle import bundle
from cartex.author.settings import CapsuleSettings
from cartex.author.sign import write_signed
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_json, print_line, refusal_as_json, show_findings
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.shared.tables import show_sections
from cartex.core.artifacts.capsule.assembly import Brief, assemble
from cartex.core.artifacts.description import table
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.messages import count
from cartex.core.oacs.records import GRANT
from cartex.core.reports import Identity, plain
from cartex.system import clock
from cartex.system.context import device_context

_SHORTLIST, _SHOWN_OUT = 8, 10


@click.group("context")
def command() -> None:
    """Put together context for a question."""


@command.command("build", short_help="Sign the best passages for a question as a capsule bundle.")
@click.argument("query")
@options.search_sources
@click.argument("more", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--budget",
    type=BoundedInt(1, 10**9),
    required=True,
    metavar="TOKENS",
    help="The most tokens of memory to include.",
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
    help="Whom to sign as.",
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
def build(
    query: str,
    within: tuple[str, ...],
    more: tuple[str, ...],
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
    """Pick the passages that best answer QUERY within a budget, and sign them as a capsule bundle."""
    context = device_context()
    library = Library.open([*within, *more], context)
    if not actor and any(record.type == GRANT for record in library.records):
        raise UsageError("The sources hold grants. Say whose to apply, with --actor.")
    library.fetch_best(query, ["cartridge", "capsule"], _SHORTLIST)
    records, choices = assemble(
        Brief(query, budget, scope, actor), library.documents, library.records, context.now
    )
    taken, left = (
        [choice for choice in choices if choice.included == side] for side in (True, False)
    )
    if not as_json:
        columns = ("Tokens", "Source", "Why")
        rows = {c: (c.tokens, c.source + " (hypothesis)" * c.hypothesis, c.reason) for c in choices}
        note = f"And {len(left) - _SHOWN_OUT} more; --json lists them all." * (
            len(left) > _SHOWN_OUT
        )
        show_sections(
            table("In", columns, map(rows.__getitem__, taken))
            + table("Out", columns, map(rows.__getitem__, left[:_SHOWN_OUT]), note)
        )
    with refusal_as_json(output, as_json):
        if not taken:
            why = (
                f"The best match is out because {left[0].reason}."
                if left
                else "Nothing matches the query."
            )
            raise Refused(error("nothing-to-pack", f"No passage can go in. {why}"))
        signed = bundle(
            records,
            Identity(publisher, identifier, version),
            CapsuleSettings(),
            load_signing_key(key),
            clock.stamp(),
        )
        write_signed(signed, output)
    show_findings(signed.findings, err=True)
    used = sum(choice.tokens for choice in taken)
    if as_json:
        print_json(
            {
                "path": str(output),
                "ok": True,
                "budget": budget,
                "tokens": used,
                "passages": plain(choices),
            }
        )
    else:
        print_line(
            f"Wrote {output}: {count(len(taken), 'passage')}, about {used:,} of {budget:,} tokens."
        )
