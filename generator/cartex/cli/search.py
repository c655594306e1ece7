import click

from cartex.agent.search_inputs import Library
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_json, print_line, print_notice
from cartex.core.base.messages import count, printable
from cartex.core.search.index import Hit
from cartex.system.context import device_context


@click.command("search")
@click.argument("query")
@options.search_sources
@click.option(
    "--limit", type=BoundedInt(1), default=10, show_default=True, help="The most hits to show."
)
@click.option("--withdrawn", is_flag=True, help="Show withdrawn artifacts too.")
@click.option("--explain", is_flag=True, help="Show what each score is made of.")
@options.as_json
def command(
    query: str, within: tuple[str, ...], limit: int, withdrawn: bool, explain: bool, as_json: bool
) -> None:
    """Find artifacts in an Exchange, or skills, knowledge and memories inside one.

    QUERY may hold "quoted phrases", and the filters kind:, publisher:, tag:, level: and status:.
    """
    hits = Library.open(within, device_context()).search(
        query, limit, ["status:withdrawn"] * withdrawn
    )
    for hit in hits:
        if as_json:
            print_json(hit.to_json())
        else:
            _show(hit, explain)
    if not hits:
        print_notice("Nothing matches.")


def _show(hit: Hit, explain: bool) -> None:
    about, excerpt = hit.document.about, hit.excerpt
    is_listing = about.get("publisher") and "artifact" not in about
    name = f"{about['publisher']}/{hit.id}@{about.get('version')}" if is_listing else str(hit.id)
    labels = [
        about.get("kind"),
        "hypothesis" * bool(about.get("hypothesis")),
        about.get("status"),
        excerpt.file,
    ]
    details = ", ".join(str(label) for label in labels if label and label not in ("active", hit.id))
    click.echo(
        f"{click.style(printable(name), bold=True)}  {click.style(printable(details), dim=True)}"
    )
    pieces = enumerate(map(printable, excerpt.pieces))
    click.echo(
        "  "
        + "".join(
            click.style(f"*{text}*", fg="yellow") if index % 2 else text for index, text in pieces
        )
    )
    if explain:
        for reason in hit.explanation:
            matched = f"{reason.word} as {reason.term} ({reason.how}), in {count(reason.documents, 'document')}"
            why = {"name": "its name is the query", "feedback": "it is like the best hits"}.get(
                reason.how, matched
            )
            print_line(f"  {reason.score:8.3f}  {why}")
        print_line(f"  {hit.score:8.3f}  in all")
