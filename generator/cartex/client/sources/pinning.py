"""Open an Exchange under the key that this device pinned for it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.sources.device import Device, PinnedSource
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.locations import Connection, Watch, fetcher, is_remote, normal
from cartex.core.base.findings import Refused, Unreachable, UsageError, error
from cartex.core.base.messages import quoted, suggestion
from cartex.core.exchange.anchor import Anchor
from cartex.core.signing.keys import PublicKey
from cartex.system.context import device_context
from cartex.system.files import located


@dataclass
class Sources:
    """Each Exchange is opened once, so that one command sees one build of it."""

    notify: Callable[[str], None] = lambda text: None
    watch: Watch | None = None
    _opened: dict[str, OpenExchange] = field(default_factory=dict)

    def open(self, given: str, *, expected: Anchor | None = None, pin: bool = True) -> OpenExchange:
        """`expected` is a lock file's word, or a mirror's, which must hold as well as the pin."""
        device = Device.load()
        location = device.locate(given)
        if not is_remote(location) and not Path(location).exists():
            hint = suggestion(given, device.named)
            raise Unreachable(f"{quoted(given, 200)} is neither a source nor a folder.{hint}")
        known = device.sources.get(location)
        with located(given):
            exchange = self._opened.get(location) or self._connect(
                location, known.connection if known else Connection()
            )
            if expected:
                expected.follow(exchange.signed, exchange.context.ed25519)
            if location not in self._opened and (known or pin):
                with Device.editing() as device:
                    self._pin(device, exchange)
        self._opened[location] = exchange
        return exchange

    def _connect(self, location: str, connection: Connection) -> OpenExchange:
        return OpenExchange(location, fetcher(location, connection, self.watch), device_context())

    def _pin(self, device: Device, exchange: OpenExchange, **settings: object) -> PinnedSource:
        known, location = device.sources.get(exchange.location), exchange.location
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
        self, name: str, given: str, connection: Connection, signer: PublicKey | None
    ) -> tuple[str, PinnedSource]:
        """Adding a location again changes its name and connection, and keeps its pin."""
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
            raise UsageError("A source's name is letters, digits, '.', '_' and '-'.")
        location = normal(given)
        if connection.token_env and not location.startswith(("http://", "https://")):
            raise UsageError(
                "--token-env is for a URL. An oci:// source logs in from Docker's config."
            )
        with located(given):
            exchange = self._connect(location, connection)
            if signer and signer.keyid != exchange.anchor.keyid:
                message = f"It is signed by {exchange.anchor.keyid}, not by {signer.keyid}."
                raise Refused(error("signer-mismatch", message))
            with Device.editing() as device:
                if (other := device.named.get(name, location)) != location:
                    message = f"{name} already names {other}. `cartex source remove` it first."
                    raise Refused(error("name-collision", message))
                return location, self._pin(device, exchange, name=name, connection=connection)


def remove_source(given: str) -> str:
    with Device.editing() as device:
        location = device.locate(given)
        if device.sources.pop(location, None) is None:
            raise UsageError(
                f"There is no source {quoted(given)}.{suggestion(given, device.named)}"
            )
    return location
