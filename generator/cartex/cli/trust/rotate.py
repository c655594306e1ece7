"""`cartex trust rotate`: declare that a publisher's new key succeeds the old one.

It reads both private keys, and writes a statement that both have signed (a rotation) into the
registry, which is the local folder that an Exchange is built from.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.trust import shared
from cartex.core.base.findings import Refused, UsageError, error, refuse_errors
from cartex.core.signing.keys import PublicKey, Signer
from cartex.core.signing.rotation import Rotation, of_publisher
from cartex.system import clock


@click.command("rotate")
@click.argument("file", metavar="NEW.pub", type=options.PATH)
@options.key
@click.option(
    "--new-key",
    "new_key_file",
    type=options.PATH,
    metavar="NEW.pem",
    help="The private half of the new key, which signs too.  [default: NEW.pem, beside NEW.pub]",
)
@shared.publisher_option
@options.registry
@options.as_json
def command(
    file: Path,
    key: Path | None,
    new_key_file: Path | None,
    publisher: str | None,
    registry: Path,
    as_json: bool,
) -> None:
    """Sign a statement, with your old key and your new one, that the new key succeeds the old.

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
        new_signer, now = _private_half(new_key, file, new_key_file), clock.stamp()
        statement = Rotation.sign(of_publisher(name), old_key, new_key, name, now)
        rotation = statement.with_consent(new_signer, name, now)
        refuse_errors(keyring.rotation_faults(rotation))
        path = keyring.add_rotation(rotation)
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


def _private_half(key: PublicKey, public_file: Path, private_file: Path | None) -> Signer:
    """Load the private half of the new key. By default it is beside the public half."""
    path = private_file or public_file.with_suffix(".pem")
    if private_file is None and not path.is_file():
        path = public_file.with_suffix("")  # This is where ssh-keygen puts it.
    if private_file is None and (path == public_file or not path.is_file()):
        raise UsageError(
            "The new key must sign the rotation too, to show that it is yours. "
            f"Pass the private half of {public_file} with --new-key."
        )
    signer = load_signing_key(path)
    if signer.public != key:
        raise UsageError(f"{path} is not the private half of {public_file}. See --new-key.")
    return signer
