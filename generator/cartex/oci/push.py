"""Push an Exchange: each artifact under its own name, and last of all the whole as `latest`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from cartex.core.base.findings import refuse_errors
from cartex.oci.client import Client, ConnectionOptions
from cartex.oci.journal import Heading, Journal, JournalEntry
from cartex.oci.manifests import Image
from cartex.oci.reference import Reference
from cartex.oci.shipment import Sent, Shipment, require_newer, tag_taken
from cartex.oci.writer import Writer
from cartex.system.parallel import threads


def push(
    shipment: Shipment,
    target: Reference,
    access: ConnectionOptions,
    on_settled: Callable[[JournalEntry], None],
) -> Iterator[Sent]:
    """Every tag is looked at before anything is sent, so a refusal leaves the registry as it was."""
    images = {target.of_artifact(at): image for at, image in shipment.artifacts.items()}
    with (
        Journal.of(target) as journal,
        Client(target.host, access, pushing=True) as client,
        threads() as pool,
    ):
        writer = Writer(client, journal)
        for step in writer.reconcile():
            on_settled(step)
        journal.begin(Heading.read({"target": f"oci://{target}", "plainHttp": access.plain_http}))
        require_newer(shipment.signed, client.manifest(target), str(target))
        packing = pool.submit(shipment.pack_exchange)
        existing = dict(zip(images, pool.map(client.manifest, images), strict=True))
        refuse_errors(
            tag_taken(str(at)).findings[0]
            for at, image in images.items()
            if existing[at] not in (None, image.manifest)
        )

        def send(at: Reference) -> Sent:
            if existing[at] is None:
                writer.put(at, images[at])
            return _sent(at, images[at], writer.attach(at, images[at]) or existing[at] is None)

        yield from pool.map(send, images)
        yield _move_latest(client, writer, shipment, target, packing.result())


def _move_latest(
    client: Client, writer: Writer, shipment: Shipment, target: Reference, image: Image
) -> Sent:
    """It goes up by digest and gets its signatures first, so the tag never names half a push."""
    by_digest = replace(target, tag=image.digest)
    if client.manifest(by_digest) is None:
        writer.put(by_digest, image)
    attached = writer.attach(target, image)
    current = client.manifest(target)
    require_newer(shipment.signed, current, str(target))
    if current != image.manifest:
        writer.put(target, image)
    return _sent(target, image, attached or current != image.manifest)


def _sent(at: Reference, image: Image, is_new: bool) -> Sent:
    return Sent(str(at), image.digest, "pushed" if is_new else "unchanged")


def reconcile(target: Reference, access: ConnectionOptions) -> list[JournalEntry]:
    with Journal.of(target) as journal, Client(target.host, access) as client:
        return Writer(client, journal).reconcile()
