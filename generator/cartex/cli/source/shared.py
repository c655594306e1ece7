"""What the `cartex source` commands share. A source is an Exchange that this device installs from."""

import click

from cartex.cli.shared.output import print_json, print_line, show_fields
from cartex.client.sources.device import PinnedSource
from cartex.core.exchange.root import FORGET_FLAG

forget_history_option = click.option(
    FORGET_FLAG,
    "forget_history",
    is_flag=True,
    help="Forget the Exchange's key, builds, withdrawals and revocations. "
    "What it withdrew can then be installed again.",
)


def show_source(location: str, source: PinnedSource, as_json: bool) -> None:
    """Print a source's name, location and pinned key, and the latest build sequence seen from it."""
    if as_json:
        print_json({"name": source.name, "location": location, **source.anchor.to_json()})
    else:
        print_line(f"{source.name or '(unnamed)'}  {location}", bold=True)
        show_fields({"key": source.anchor.keyid, "sequence": source.anchor.sequence})
