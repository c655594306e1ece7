from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.trust import shared
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.signing.rotation import Rotation, of_publisher
from cartex.system import clock


@click.command("rotate")
@click.argument("file", metavar="NEW.pub", type=options.PATH)
@options.key
@shared.publisher_option
@options.registry
@options.as_json
def command(
    file: Path, key: Path | None, publisher: str | None, registry: Path, as_json: bool
) -> None:
    """Sign, with the old key, that a new one succeeds it.

    The gate and installed clients then take the new key without asking. The old one stays valid
    until the operator revokes it.
    """
    new, old = read_public_key(file), load_signing_key(key)
    if new == old.public:
        raise UsageError("That is the key that signs. Pass the old key with --key.")
    with shared.locked_registry(registry) as source:
        name, keyring = shared.publisher_of(source, old.public, publisher), source.keyring
        if not keyring.accepts(name, old.public.keyid, clock.now()):
            message = f"{old.public.keyid} is no current key of {name}. See `cartex trust add`."
            raise Refused(error("key-not-accepted", message))
        keyring.entry_for(new, name)
        path = keyring.add_rotation(
            Rotation.sign(of_publisher(name), old, new, name, clock.stamp())
        )
    if as_json:
        print_json(
            {"path": str(path), "publisher": name, "from": old.public.keyid, "to": new.keyid}
        )
    else:
        print_line(f"{new.keyid} now succeeds {old.public.keyid} for {name}. Commit {path}.")
