"""Options and helpers that the subcommands of `cartex trust` have in common.

They open and lock a registry (the operator's folder of releases and keys), look up a key's
publisher in it, and print its keys. They write no file themselves.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.registries import open_registry
from cartex.core.base import names
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.registry import TrustedKey
from cartex.registry.layout import Registry
from cartex.system.folders import locked

public_key_argument = click.argument("file", metavar="KEY.pub", type=options.PATH)
publisher_option = click.option(
    "--publisher",
    metavar="NAME",
    help="The publisher that the key belongs to, such as com.example.",
)


@contextmanager
def locked_registry(root: Path) -> Iterator[Registry]:
    """Yield the existing registry at `root`, locked so that other Cartex processes wait."""
    registry = open_registry(root)
    with locked(root):
        yield registry


def require_publisher_name(name: str | None) -> str:
    """Return the value of --publisher, and raise if it is missing or is not a valid name."""
    return names.require_name(names.NAMESPACE, name, "--publisher")


def publisher_of(registry: Registry, key: PublicKey, given: str | None) -> str:
    """Return the publisher that was `given`, or else the one that the registry lists for `key`."""
    entry = registry.keyring.registry.find(key.keyid)
    return require_publisher_name(given or (entry.publisher_id if entry else None))


def show_key(entry: TrustedKey, as_json: bool, **extra_json: object) -> None:
    """Print a key's publisher, keyid and status. `extra_json` is added to the JSON form only."""
    if as_json:
        print_json(entry.to_json() | extra_json)
        return
    notes = [
        f"revoked ({entry.revocation_reason})" if entry.is_revoked else entry.status,
        f"proven by {entry.namespace_proof.method}" if entry.namespace_proof else "unproven",
        *([f"succeeds {entry.rotated_from}"] if entry.rotated_from else []),
    ]
    print_line(f"{entry.publisher_id}  {entry.keyid}  {', '.join(notes)}")
