"""Open Exchanges, and check each against the key that this device pinned for it.

An Exchange's key is pinned, that is, remembered, when it is first used. The pin is an `Anchor`,
which also records the newest build seen, so that an older build is refused. This module contacts
the Exchange, and reads and writes the pins in `sources.json`, in the user's config folder.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.sources.device import Device, PinnedSource
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.locations import (
    Connection,
    ProgressCallback,
    is_remote,
    make_fetcher,
    normalize_location,
)
from cartex.core.base.findings import Refused, Unreachable, UsageError, error
from cartex.core.base.messages import quoted, suggestion
from cartex.core.exchange.anchor import Anchor
from cartex.core.signing.keys import PublicKey
from cartex.system.context import device_context
from cartex.system.files import located


@dataclass
class Sources:
    """Opens the Exchanges for one command. Each is opened once, so the command sees one build."""

    notify: Callable[[str], None] = lambda text: None
    """Is given a message for the user when a key is pinned, or is handed over to another."""
    on_progress: ProgressCallback | None = None
    _opened: dict[str, OpenExchange] = field(default_factory=dict)

    def open(
        self, name_or_location: str, *, expected: Anchor | None = None, pin: bool = True
    ) -> OpenExchange:
        """Open an Exchange, check it against its pin, and update the pin.

        `expected` is what a lock file or a mirror recorded of the Exchange, which must hold as well
        as the pin. With `pin=False`, an Exchange that has no pin yet is not given one.
        """
        device = Device.load()
        location = device.locate(name_or_location)
        if not is_remote(location) and not Path(location).exists():
            hint = suggestion(name_or_location, device.named)
            raise Unreachable(
                f"{quoted(name_or_location, 200)} is neither a source nor a folder.{hint}"
            )
        known = device.sources.get(location)
        with located(name_or_location):
            connection = known.connection if known else Connection()
            exchange = self._opened.get(location) or self._connect(location, connection)
            if expected:
                expected.follow(exchange.signed, exchange.context.ed25519)
            if location not in self._opened and (known or pin):
                with Device.editing() as device:
                    self._pin(device, exchange)
        self._opened[location] = exchange
        return exchange

    def _connect(self, location: str, connection: Connection) -> OpenExchange:
        fetch = make_fetcher(location, connection, self.on_progress)
        return OpenExchange(location, fetch, device_context())

    def _pin(self, device: Device, exchange: OpenExchange, **settings: object) -> PinnedSource:
        """Record this build and `settings` in `device`. Raise `Refused` if the old pin forbids it."""
        location = exchange.location
        known = device.sources.get(location)
        if known:
            exchange.anchor = known.anchor.follow(exchange.signed, exchange.context.ed25519)
            if known.anchor.keyid != exchange.anchor.keyid:
                self.notify(f"{location} was handed over to {exchange.anchor.keyid}.")
        else:
            self.notify(
                f"First use of {location}. Its key {exchange.anchor.keyid} is now pinned: "
                "compare it with one that you got from its operator."
            )
        source = (known or PinnedSource(anchor=exchange.anchor)).model_copy(
            update={"anchor": exchange.anchor, **settings}
        )
        device.sources[location] = source
        return source

    def add(
        self, name: str, location: str, connection: Connection, signers: Sequence[PublicKey]
    ) -> tuple[str, PinnedSource]:
        """Name an Exchange and pin its key. Return its normalized location, and the saved source.

        Raise `Refused` if there are `signers`, and none signed the Exchange. Adding a location again
        changes its name and connection, and keeps its pin.
        """
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
            raise UsageError(
                "A source's name must start with a letter or a digit, and may have up to 64 "
                "letters, digits, '.', '_' and '-'."
            )
        normalized = normalize_location(location)
        if connection.token_env and not normalized.startswith(("http://", "https://")):
            raise UsageError(
                "--token-env is for a URL. An oci:// source logs in from Docker's config."
            )
        with located(location):
            exchange = self._connect(normalized, connection)
            keyids = [signer.keyid for signer in signers]
            if keyids and exchange.anchor.keyid not in keyids:
                message = f"It is signed by {exchange.anchor.keyid}, not by {' or '.join(keyids)}."
                raise Refused(error("signer-mismatch", message))
            with Device.editing() as device:
                if (other := device.named.get(name, normalized)) != normalized:
                    message = (
                        f"{name} already names {other}. Run `cartex source remove {name}` first."
                    )
                    raise Refused(error("name-collision", message))
                return normalized, self._pin(device, exchange, name=name, connection=connection)


def remove_source(name_or_location: str) -> str:
    """Forget a source and its pinned key, and return its location."""
    with Device.editing() as device:
        location = device.locate(name_or_location)
        if device.sources.pop(location, None) is None:
            hint = suggestion(name_or_location, device.named)
            raise UsageError(f"There is no source {quoted(name_or_location)}.{hint}")
    return location
