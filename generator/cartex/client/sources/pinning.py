"""Open Exchanges, and check each against all that this device remembers of it.

An Exchange's key is pinned, that is, remembered for its address, when it is first used. Each build
must follow that pin, and also the newest build of the same Exchange that the device has seen at any
address. This module contacts the Exchange, and reads and writes the device's state.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cartex.client.sources.device import Device, PinnedSource
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.locations import (
    Connection,
    ProgressCallback,
    is_remote,
    make_fetcher,
    normalize_location,
)
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, Unreachable, UsageError, error
from cartex.core.base.messages import quoted, suggestion
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.root import SignedRoot
from cartex.core.signing.keys import PublicKey
from cartex.system.context import device_context, ed25519_verify
from cartex.system.files import located


@dataclass
class Sources:
    """Opens the Exchanges for one command, each of them once."""

    notify: Callable[[str], None] = lambda text: None
    """Is given a message for the user when a key is pinned, or is handed over to another."""
    on_progress: ProgressCallback | None = None
    _opened: dict[str, OpenExchange] = field(default_factory=dict)

    @cached_property
    def device(self) -> Device:
        """This device's state, with all that the command has learnt so far."""
        return Device.load()

    def close(self) -> None:
        """Save which releases were used, so that their takedown will be noticed."""
        if self._opened:
            self.device.save()

    def open(
        self, name_or_location: str, *, expected: Anchor | None = None, pin: bool = True
    ) -> OpenExchange:
        """Open an Exchange, check it against what the device remembers, and remember this build.

        `expected` is what a lock file or a mirror recorded of the Exchange. It must hold as well,
        and never replaces what the device remembers. With `pin=False`, an address that is not yet
        a source doesn't become one, and can be read even if the device's state can't be written.
        """
        location = self.device.locate(name_or_location)
        if not is_remote(location) and not Path(location).exists():
            if name_or_location in self.device.named:
                raise Unreachable(f"The source {name_or_location} is at {location}, which is gone.")
            hint = suggestion(name_or_location, self.device.named)
            raise Unreachable(
                f"{quoted(name_or_location, 200)} is neither a source nor a folder.{hint}"
            )
        known = self.device.sources.get(location)
        if not (pin or known):
            self.device.on_save_failure = lambda problem: self.notify(
                f"This device can't remember what it reads from {location}. {problem}"
            )

        def accept(signed: SignedRoot) -> Anchor:
            if expected:
                expected.follow(signed, ed25519_verify)
            return self.accept(location, signed, pin=pin)

        with located(name_or_location):
            if location not in self._opened:
                connection = known.connection if known else Connection()
                self._opened[location] = self._connect(location, connection, accept)
            elif expected:
                expected.follow(self._opened[location].signed, ed25519_verify)
        return self._opened[location]

    def accept(
        self, location: str, signed: SignedRoot, *, pin: bool, is_signer_named: bool = False
    ) -> Anchor:
        """Record a root that was read at `location`, and return its anchor.

        Raise `Refused` if it doesn't follow what the device remembers. `pin` is as in `open`.
        """
        before = self.device.sources.get(location)
        self.device.update(
            lambda device: _record_root(device, location, signed, pin, is_signer_named)
        )
        return self._announce(location, signed, before)

    def add(
        self,
        name: str,
        location: str,
        connection: Connection,
        signers: Sequence[PublicKey],
        *,
        forget_history: bool = False,
    ) -> tuple[str, PinnedSource]:
        """Name an Exchange and pin its key. Return its normalized location, and the saved source.

        Raise `Refused` if there are `signers`, and none signed the Exchange. Adding a location
        again changes its name and connection, and keeps its pin. With `forget_history`, the build
        that is there now is accepted as if the device had never seen the Exchange.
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

        def accept(signed: SignedRoot) -> Anchor:
            if signers and signed.signature.key not in signers:
                keyids = " or ".join(signer.keyid for signer in signers)
                message = f"It is signed by {signed.signature.key.keyid}, not by {keyids}."
                raise Refused(error("signer-mismatch", message))

            def record(device: Device) -> bool:
                if (other := device.named.get(name, normalized)) != normalized:
                    message = (
                        f"{name} already names {other}. Run `cartex source remove {name}` first."
                    )
                    raise Refused(error("name-collision", message))
                if forget_history:
                    _start_again(device, normalized, signed)
                _record_root(device, normalized, signed, True, bool(signers))
                source = device.sources[normalized]
                settings = {"name": name, "connection": connection}
                device.sources[normalized] = source.model_copy(update=settings)
                if history := device.trust.history_of(source.anchor):
                    history.added = True
                return True

            before = None if forget_history else self.device.sources.get(normalized)
            self.device.update(record)
            return self._announce(normalized, signed, before)

        with located(location):
            self._connect(normalized, connection, accept)
        return normalized, self.device.sources[normalized]

    def _connect(
        self, location: str, connection: Connection, accept: Callable[[SignedRoot], Anchor]
    ) -> OpenExchange:
        fetcher = make_fetcher(location, connection, self.on_progress)
        return OpenExchange(location, fetcher, device_context(), self.device, accept)

    def _announce(self, location: str, signed: SignedRoot, before: PinnedSource | None) -> Anchor:
        """Tell the user of a new or a changed pin, and return the anchor of the accepted root."""
        history = self.device.trust.history_of(Anchor.of(signed, None))
        assert history
        keyid = history.anchor.keyid
        if before and before.anchor.keyid != keyid:
            self.notify(f"{location} was handed over to {keyid}.")
        elif not before and location in self.device.sources:
            self.notify(
                f"First use of {location}. Its key {keyid} is now pinned: "
                "compare it with one that you got from its operator."
            )
        return history.anchor


def _record_root(
    device: Device, location: str, signed: SignedRoot, pin: bool, is_signer_named: bool
) -> bool:
    """Check a root against its address's pin and its Exchange's history, and update both.

    Return whether anything changed.
    """
    known = device.sources.get(location)
    if known:
        known.anchor.follow(signed, ed25519_verify)
    seen = device.trust.history_of(Anchor.of(signed, None))
    is_new_build = seen is None or seen.anchor.digest != signed.digest
    history = device.trust.accept_root(signed, is_signer_named=is_signer_named)
    if not (known or pin):
        return is_new_build
    history.pinned = True
    source = known or PinnedSource(anchor=history.anchor)
    device.sources[location] = source.model_copy(update={"anchor": history.anchor})
    return is_new_build or device.sources[location] != known


def _start_again(device: Device, location: str, signed: SignedRoot) -> None:
    """Forget the Exchange that this root is to replace, and pin its addresses to this root.

    That is the Exchange that the root's key or the address is known for, or else any with its id.
    """
    anchor, known = Anchor.first(signed, ed25519_verify), device.sources.get(location)
    same_id = [each.anchor for each in device.trust.exchanges if each.anchor.id == anchor.id]
    candidates = [anchor, known.anchor] if known and known.anchor.id == anchor.id else [anchor]
    dropped = device.trust.forget(candidates) or device.trust.forget(same_id)
    for address, source in device.sources.items():
        if address == location or any(each.is_about(source.anchor) for each in dropped):
            device.sources[address] = source.model_copy(update={"anchor": anchor})


class Removal(NamedTuple):
    """What `remove_source` removed."""

    locations: list[str]
    forgotten_id: str | None
    """The id of the Exchange whose history was forgotten, if one was."""


def remove_source(name: str, *, forget_history: bool = False) -> Removal:
    """Remove the source that has this name or location.

    With `forget_history`, all that was learnt from its Exchange goes too, with the Exchange's other
    sources. `name` may then also be the id of an Exchange.
    """
    device = Device.load()
    by_id = adjacency((each.anchor.id, each.anchor) for each in device.trust.exchanges)
    locations: set[str] = set()
    if forget_history and name in by_id and name not in device.named:
        anchors = by_id[name]
    elif source := device.sources.get(location := device.locate(name)):
        anchors = [source.anchor]
        locations.add(location)
    else:
        hint = suggestion(name, [*device.named, *(by_id if forget_history else ())])
        raise UsageError(f"There is no source {quoted(name)}.{hint}")

    def remove(device: Device) -> bool:
        for history in device.trust.forget(anchors) if forget_history else ():
            locations.update(
                address for address, each in device.sources.items() if history.is_about(each.anchor)
            )
        for address in locations:
            device.sources.pop(address, None)
        return True

    device.update(remove)
    return Removal(sorted(locations), anchors[0].id if forget_history else None)
