"""`cartex trust rotate`: declare that a publisher's new key succeeds the old one.

It reads the new public key and the old private key, and writes a statement signed with the old key
(a rotation) into the registry.
"""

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
    """Sign a statement, with your old key, that a new key succeeds it.

    `cartex gate` and clients then accept the new key without asking. The old key stays valid until
    the operator revokes it.
    """
    new_key, old_key = read_public_key(file), load_signing_key(key)
    if new_key == old_key.public:
        raise UsageError("The new key is the same as the signing key. Pass the old key with --key.")
    with shared.locked_registry(registry) as opened_registry:
        name = shared.publisher_of(opened_registry, old_key.public, publisher)
        keyring = opened_registry.keyring
        if not keyring.accepts(name, old_key.public.keyid, clock.now()):
            message = (
                f"{old_key.public.keyid} is not a current key of {name}. See `cartex trust add`."
            )
            raise Refused(error("key-not-accepted", message))
        keyring.entry_for(
            new_key, name
        )  # This raises if the key is revoked, or another publisher's.
        path = keyring.add_rotation(
            Rotation.sign(of_publisher(name), old_key, new_key, name, clock.stamp())
        )
    if as_json:
        print_json(
            {
                "path": str(path),
                "publisher": name,
                "from": old_key.public.keyid,
                "to": new_key.keyid,
            }
        )
    else:
        print_line(
            f"{new_key.keyid} now succeeds {old_key.public.keyid} for {name}. Commit {path}."
        )
