"""`cartex search`: search Exchanges and local artifacts, and print the best matches.

It reads what --in names, and downloads the search index of a remote Exchange. It installs nothing.
"""

import click

from cartex.agent.search_inputs import SearchInputs
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.core.base.findings import UsageError
from cartex.core.base.messages import count, printable, quoted
from cartex.core.review.facts import KINDS_BY_URGENCY
from cartex.core.search.index import Hit
from cartex.core.search.query import Query
from cartex.system.context import device_context


@click.command("search")
@click.argument("query")
@options.search_sources
@click.option(
    "--limit",
    type=BoundedInt(1),
    default=10,
    show_default=True,
    help="Show at most this many results.",
)
@click.option("--withdrawn", is_flag=True, help="Show withdrawn artifacts too.")
@click.option("--explain", is_flag=True, help="Show how each score was computed.")
@options.as_json
def command(
    query: str, sources: tuple[str, ...], limit: int, withdrawn: bool, explain: bool, as_json: bool
) -> None:
    """Find artifacts in an Exchange, or skills, knowledge and memories inside an artifact.

    QUERY may contain "quoted phrases", and the filters kind:, publisher:, tag:, license:, has:,
    host:, level: and status:.
    """
    parsed = Query.parse(query)
    _check_kinds_of_fact(parsed)
    also_include = ["status:withdrawn"] if withdrawn else []
    inputs = SearchInputs.open(sources, device_context(), [] if len(sources) > 1 else None)
    hits = inputs.search(query, limit, also_include)
    for hit in hits:
        if as_json:
            print_json(hit.to_json())
            continue
        _show_hit(hit)
        if explain:
            _show_score(hit)
    if inputs.failures:
        from cartex.cli.shared import installing  # It is slow to import, and rarely needed.

        installing.show_failures(inputs.failures, as_json=False)
        has_answer = len(inputs.failures) < len(sources)
        installing.exit_on_failure(inputs.failures, has_other_results=has_answer)
    if not hits:
        print_notice("Nothing matches.")
    elif len(hits) == limit and (parsed.is_blank or parsed.filters_on_content):
        # Such a query asks for every match, as in an incident, and not only for the best.
        print_notice(
            f"These are the first {limit}, and there may be more. Raise --limit to see them."
        )


def _check_kinds_of_fact(query: Query) -> None:
    """Refuse a misspelt `has:` filter, whose empty result would say that nothing has the fact."""
    for name, _, value in (facet.partition(":") for facet in query.facets):
        if name == "has" and value not in KINDS_BY_URGENCY:
            kinds = ", ".join(KINDS_BY_URGENCY)
            raise UsageError(
                f"{quoted(value)} is not a kind of fact. After has: put one of {kinds}."
            )


def _show_hit(hit: Hit) -> None:
    """Print a line that names the hit, and an excerpt with the matching words marked."""
    about, excerpt = hit.document.about, hit.excerpt
    is_release = about.get("publisher") and "artifact" not in about
    name = f"{about['publisher']}/{hit.id}@{about.get('version')}" if is_release else str(hit.id)
    labels = [
        about.get("kind"),
        "hypothesis" if about.get("hypothesis") else None,
        about.get("status"),
        excerpt.file,
    ]
    details = ", ".join(str(label) for label in labels if label and label not in ("active", hit.id))
    click.echo(
        f"{click.style(printable(name), bold=True)}  {click.style(printable(details), dim=True)}"
    )
    # The pieces alternate between plain text and matched text, and start with plain text.
    pieces = (
        click.style(f"*{text}*", fg="yellow") if index % 2 else text
        for index, text in enumerate(map(printable, excerpt.pieces))
    )
    click.echo("  " + "".join(pieces))


def _show_score(hit: Hit) -> None:
    """Print each part of the hit's score with its reason, and then the total."""
    for part in hit.explanation:
        if part.how == "name":
            reason = "its name is the query"
        elif part.how == "feedback":
            reason = "it is like the best hits"
        elif part.how == "pair":
            reason = f"{part.term} side by side, in {count(part.documents, 'document')}"
        else:
            documents = count(part.documents, "document")
            reason = f"{part.word} as {part.term} ({part.how}), in {documents}"
        print_line(f"  {part.score:8.3f}  {reason}")
    print_line(f"  {hit.score:8.3f}  in all")
