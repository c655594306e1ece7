"""`cartex trust handover`: replace the key that signs an Exchange.

It writes into the registry a statement, signed with the old key or the recovery key, that names the
new key. The next build publishes it, so that clients that pinned the old key accept the new one. A
recovery key is an optional second key that alone may sign such a statement.
"""

from datetime import datetime
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.signing import load_signing_key
from cartex.cli.trust import shared
from cartex.core.base.findings import UsageError
from cartex.core.signing.rotation import Rotation, of_exchange
from cartex.registry.layout import CONFIG_FILE
from cartex.system import clock


@click.command("handover")
@click.argument("file", metavar="NEW.pub", type=options.PATH)
@options.key
@click.option(
    "--recovery", type=options.PATH, metavar="KEY.pub", help="Name a new recovery key too."
)
@options.registry
@options.as_json
def command(
    file: Path, key: Path | None, recovery: Path | None, registry: Path, as_json: bool
) -> None:
    """Replace the key that signs the Exchange, in a way that its clients accept.

    Sign with the recovery key if the Exchange names one, and otherwise with its current key.
    """
    new_key = read_public_key(file)
    signer = load_signing_key(key)
    now = clock.stamp()
    with shared.locked_registry(registry) as opened_registry:
        config = opened_registry.config
        handovers = opened_registry.handovers()
        recovery_key = opened_registry.recovery_key()
        if config.id is None or config.publisher is None:
            raise UsageError(f"{CONFIG_FILE} needs a publisher, and the id that exchange.json has.")
        required_key = recovery_key or (handovers[-1].new if handovers else signer.public)
        if signer.public != required_key:
            raise UsageError(
                f"Only {required_key.keyid} can hand this Exchange over. Pass it with --key."
            )
        if handovers and now <= datetime.fromisoformat(handovers[-1].signed_at):
            raise UsageError(f"A handover must be later than the last, {handovers[-1].signed_at}.")
        next_recovery_key = read_public_key(recovery) if recovery else recovery_key
        rotation = Rotation.sign(
            of_exchange(config.id), signer, new_key, config.publisher, now, next_recovery_key
        )
        path = opened_registry.keyring.add_rotation(rotation)
    if as_json:
        print_json({"path": str(path), "from": signer.public.keyid, "to": new_key.keyid})
    else:
        print_line(f"Commit {path}, and build with the new key from now on.")
        if recovery:
            print_line(f"Name the new recovery key as recovery_key in {CONFIG_FILE}.")
