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
    """Hand the Exchange to a new key, in a way that its clients accept.

    Sign with the recovery key if the Exchange names one, and otherwise with its present key.
    """
    new, old, when = read_public_key(file), load_signing_key(key), clock.stamp()
    with shared.locked_registry(registry) as source:
        config, earlier, kept = source.config, source.handovers(), source.recovery_key()
        if config.id is None or config.publisher is None:
            raise UsageError(f"{CONFIG_FILE} needs a publisher, and the id that exchange.json has.")
        entitled = kept or (earlier[-1].new if earlier else old.public)
        if old.public != entitled:
            raise UsageError(
                f"Only {entitled.keyid} can hand this Exchange over. Pass it with --key."
            )
        if earlier and when <= datetime.fromisoformat(earlier[-1].signed_at):
            raise UsageError(f"A handover must be later than the last, {earlier[-1].signed_at}.")
        spare = read_public_key(recovery) if recovery else kept
        rotation = Rotation.sign(of_exchange(config.id), old, new, config.publisher, when, spare)
        path = source.keyring.add_rotation(rotation)
    if as_json:
        print_json({"path": str(path), "from": old.public.keyid, "to": new.keyid})
    else:
        print_line(f"Commit {path}, and build with the new key from now on.")
        if recovery:
            print_line(f"Name the new recovery key as recovery_key in {CONFIG_FILE}.")
