"""Upload an Exchange (a signed static site) to an OCI registry (a server for container images).

Each artifact goes to a repository of its own, tagged with its version, or else to the target's
repository under a tag that holds its whole name. The whole Exchange goes last, under the target's
tag, which is `latest` by default. Every write is recorded in a journal in the user's state folder,
so that an interrupted push can be resumed.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from cartex.core.base.findings import Refused, refuse_errors
from cartex.oci.client import Client, ConnectionOptions
from cartex.oci.exchange_images import ExchangeImages, PushResult, require_newer, tag_taken
from cartex.oci.failures import Denied, RepositoryRejected
from cartex.oci.journal import Journal, JournalEntry, JournalHeader
from cartex.oci.manifests import Image
from cartex.oci.reference import Reference
from cartex.oci.writer import Writer
from cartex.system.parallel import threads


def push(
    exchange: ExchangeImages,
    target: Reference,
    connection: ConnectionOptions,
    on_reconciled: Callable[[JournalEntry], None],
    *,
    single_repository: bool = False,
    on_bundle_refused: Callable[[], None] = lambda: None,
) -> Iterator[PushResult]:
    """Upload whatever the registry lacks, and yield a result for each artifact and the Exchange.

    Steps that an earlier push left UNKNOWN are looked up first, and passed to `on_reconciled`.
    Every tag is checked before anything is sent. So if a version's tag names other content, or the
    target holds a later build, this raises `Refused` and leaves the registry as it was.
    `on_bundle_refused` is called at the end if the signatures for `cosign` had to be left out.
    """
    images = {
        target.of_artifact(coordinate, single_repository=single_repository): image
        for coordinate, image in exchange.artifacts.items()
    }
    with (
        Journal.of(target) as journal,
        Client(target.host, connection, pushing=True) as client,
        threads() as pool,
    ):
        writer = Writer(client, journal)
        for step in writer.reconcile():
            on_reconciled(step)
        journal.begin(
            JournalHeader.read({"target": f"oci://{target}", "plainHttp": connection.plain_http})
        )
        packing = pool.submit(exchange.pack_exchange)
        if current := client.manifest_digest(target):
            _require_replaceable(client, exchange, target, current, packing.result())
        with nullcontext() if single_repository else _suggesting_single_repository():
            yield from _push_artifacts(client, writer, pool, images)
        yield _push_exchange(client, writer, pool, exchange, target, packing.result())
        if writer.bundle_was_refused:
            on_bundle_refused()


@contextmanager
def _suggesting_single_repository() -> Iterator[None]:
    """Add advice to the errors with which a registry refuses the repository of an artifact."""
    try:
        yield
    except (Denied, RepositoryRejected) as refusal:
        finding = refusal.findings[0]
        message = (
            f"{finding.message} Each artifact goes to a repository of its own, which Docker Hub, "
            "ECR and GitLab don't allow. For such a registry, push with --single-repository."
        )
        raise Refused(replace(finding, message=message)) from None


def _push_artifacts(
    client: Client, writer: Writer, pool: Executor, images: dict[Reference, Image]
) -> Iterator[PushResult]:
    """Check the tag of every artifact, and then upload the images and referrers that are missing."""
    existing = dict(zip(images, pool.map(client.manifest_digest, images), strict=True))
    refuse_errors(
        tag_taken(str(reference), client.manifest(reference), image).findings[0]
        for reference, image in images.items()
        if existing[reference] not in (None, image.digest)
    )

    def send(reference: Reference) -> PushResult:
        image, is_missing = images[reference], existing[reference] is None
        if is_missing:
            writer.put(reference, image)
        attached = writer.attach(reference, image)
        return _result(reference, image, is_missing or attached)

    yield from pool.map(send, images)
    writer.confirm_indexes(pool)


def _push_exchange(
    client: Client,
    writer: Writer,
    pool: Executor,
    exchange: ExchangeImages,
    target: Reference,
    image: Image,
) -> PushResult:
    """Upload the Exchange's image, and point the target's tag at it.

    The image is uploaded by digest and gets its signatures first, so that the tag never names an
    incomplete push.
    """
    by_digest = replace(target, tag=image.digest)
    if client.manifest_digest(by_digest) is None:
        writer.put(by_digest, image)
    attached = writer.attach(target, image)
    writer.confirm_indexes(pool)
    current = client.manifest_digest(target)
    _require_replaceable(client, exchange, target, current, image)
    if current != image.digest:
        writer.put(target, image)
    return _result(target, image, attached or current != image.digest)


def _require_replaceable(
    client: Client, exchange: ExchangeImages, target: Reference, current: str | None, image: Image
) -> None:
    """Raise `Refused` unless `image` may replace the manifest that has the digest `current`."""
    if current not in (None, image.digest):
        require_newer(exchange.signed, client.manifest(target), str(target))


def _result(reference: Reference, image: Image, is_new: bool) -> PushResult:
    return PushResult(str(reference), image.digest, "pushed" if is_new else "unchanged")


def reconcile(target: Reference, connection: ConnectionOptions) -> list[JournalEntry]:
    """Ask the registry about each UNKNOWN step of the last push to `target`.

    Record the results in the journal, and return those steps. Nothing is uploaded.
    """
    with Journal.of(target) as journal, Client(target.host, connection) as client:
        return Writer(client, journal).reconcile()
