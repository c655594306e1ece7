"""Record in this device's state what a build of an Exchange (a signed static site) says.

A client fetches only the parts of a build that it needs. So each time that it sees a new build, it
also looks up every release and publisher that it knows from that Exchange. A withdrawal is then
known after any contact with the Exchange, even a search. This module reads the build through its
`SignedBuild`, and writes the device's state.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from cartex.client.sources.device import Device
from cartex.core.base.findings import CartexError, Refused, Unreachable
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.build import SignedBuild
from cartex.core.exchange.publishers import KEYS_FOLDER

Item = TypeVar("Item")


def learn_from_new_build(device: Device, build: SignedBuild) -> None:
    """Look up the known releases and publishers in an accepted build, unless that was done before.

    One that can't be read doesn't stop the command. It is looked up again the next time.
    """
    anchor = Anchor.of(build.signed, None)
    history = device.trust.history_of(anchor)
    if history is None or history.checked == anchor.digest:
        return
    owners, publishers = list(history.releases), list(history.publishers)
    read_owners = _readable(owners, lambda owner: build.catalog.versions(*owner.split("/", 1)))
    read_publishers = _readable(publishers, lambda publisher: build.keys_of(publisher).registry)

    def learn(device: Device) -> bool:
        _learn(device, build, read_owners, read_publishers)
        history = device.trust.history_of(anchor)
        if history and (read_owners, read_publishers) == (owners, publishers):
            history.checked = anchor.digest
        return bool(owners or publishers)

    device.update(learn)


def learn_from_copy(device: Device, build: SignedBuild, previous: SignedBuild | None) -> None:
    """Record every withdrawal and revocation in an accepted build that is at hand in full.

    `previous` is the copy that it replaces. What only that copy lists was taken down.
    """
    anchor = Anchor.of(build.signed, None)
    if previous and previous.signed.digest != anchor.digest:
        with suppress(CartexError):  # The earlier copy may be damaged.
            device.update(lambda device: device.trust.learn_takedowns(previous, build), save=False)
    history = device.trust.history_of(anchor)
    if history and history.read_in_full != anchor.digest:
        withdrawn = (entry for entry in build.catalog if entry.lifecycle.status == "withdrawn")
        owners = sorted({entry.coordinate.owner for entry in withdrawn}.union(history.releases))
        listed_publishers = (
            path.removeprefix(KEYS_FOLDER).removesuffix(".json")
            for path, _ in build.manifest.entries()
            if path.startswith(KEYS_FOLDER)
        )
        publishers = [
            publisher
            for publisher in sorted(listed_publishers)
            if publisher in device.trust.publishers
            or publisher in history.publishers
            or any(key.is_revoked for key in build.keys_of(publisher).keys)
        ]

        def learn(device: Device) -> bool:
            _learn(device, build, owners, publishers)
            if history := device.trust.history_of(anchor):
                history.read_in_full = history.checked = anchor.digest
            return True

        device.update(learn, save=False)
    device.save()


def _learn(device: Device, build: SignedBuild, owners: list[str], publishers: list[str]) -> None:
    for owner in owners:
        device.trust.learn_releases(build, owner)
    for publisher in publishers:
        device.trust.learn_keys(build, publisher)


def _readable(items: Iterable[Item], read: Callable[[Item], object]) -> list[Item]:
    """Return the items that `read` succeeds for, but give up once the Exchange is unreachable."""
    readable = []
    with suppress(Unreachable):
        for item in items:
            with suppress(Refused):
                read(item)
                readable.append(item)
    return readable
