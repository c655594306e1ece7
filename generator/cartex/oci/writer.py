"""Upload images and their referrers to an OCI registry, recording each write in the local journal.

A referrer is a manifest, such as a signature, that names another manifest as its subject. A
registry with the Referrers API keeps the list of them itself. With any other registry the client
must keep that list, as an index under a fallback tag, and can't update it atomically. Two pushes at
once could then drop each other's entries.

So each referrer also gets a tag of its own, which no other push changes. After writing indexes, the
writer compares them with those tags again. The push that writes last therefore finds and restores
any entry that its write dropped.
"""

import threading
from collections import defaultdict
from concurrent.futures import Executor
from dataclasses import replace

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci.client import Client
from cartex.oci.failures import MediaTypeRejected, Rejected
from cartex.oci.journal import Journal, JournalEntry
from cartex.oci.manifests import INDEX_TYPE, Blob, Image, descriptor_of, index_of
from cartex.oci.reference import Reference

_MAX_INDEX_WRITES = 20


def _fallback_tag(subject: Reference) -> Reference:
    """Return the tag under which OCI keeps the index of the referrers of `subject`."""
    return replace(subject, tag=f"sha256-{bare(subject.tag)}")


def _referrer_tag(subject: Reference, digest: object) -> Reference:
    """Return the tag that Cartex gives to the referrer of `subject` that has this digest."""
    return replace(subject, tag=f"sha256-{bare(subject.tag)}.ref-{bare(str(digest))[:32]}")


class Writer:
    """Makes the writes of one push, and remembers which features the registry supports."""

    def __init__(self, client: Client, journal: Journal) -> None:
        self._client, self._journal = client, journal
        self._has_referrers_api = True
        """This is true until the registry shows that it has no Referrers API."""
        self._stored_configs: set[tuple[str, str]] = set()
        """Pairs of a repository and the digest of a config blob that it is known to have."""
        self._config_sources: dict[str, str] = {}
        """For the digest of each config blob, a repository from which it can be mounted."""
        self._can_mount = True
        self._tags: dict[str, dict[str, set[str]]] = {}
        """The tags of each repository that was listed, grouped by what precedes `.ref-`."""
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        """A lock for each repository, so that one thread lists its tags or uploads a config."""
        self._unconfirmed: dict[Reference, Image] = {}
        """The images whose fallback index was written, and has not been read back since."""
        self.bundle_was_refused = False
        """Whether the registry refused the one referrer that can't have standard media types."""

    def reconcile(self) -> list[JournalEntry]:
        """Ask the registry about each UNKNOWN step, record the results, and return those steps.

        Nothing is written to the registry.
        """
        reconciled = []
        for step in self._journal.unknown():
            reconciled.append(step.with_state("COMMITTED" if self._took_effect(step) else "FAILED"))
            self._journal.record(reconciled[-1])
        return reconciled

    def _took_effect(self, step: JournalEntry) -> bool:
        """Return whether the registry holds what `step` tried to write."""
        reference = Reference(self._client.host, step.repository, step.tag)
        if step.step == "blob":
            return self._client.has_blob(step.repository, step.digest)
        if step.step == "listing":
            return any(item.get("digest") == step.digest for item in self._read_index(reference))
        return self._client.manifest_digest(reference) == step.digest

    def put(self, reference: Reference, image: Image, *, is_referrer: bool = False) -> bool:
        """Upload the image's missing blobs and its manifest, but not its referrers.

        Return whether the registry recorded the image as a referrer, through the Referrers API.
        """
        with self._locks[reference.repository]:
            if (reference.repository, image.config.digest) not in self._stored_configs:
                self._put_config(reference, image.config)
        # A new referrer's layer is small and nearly always new too, so it is sent without asking.
        if is_referrer or not self._client.has_blob(reference.repository, image.layer.digest):
            self._put_blob(reference, image.layer)
        with self._journal.attempt(_step("manifest", reference, image.digest)):
            return self._client.put_manifest(reference, image.manifest)

    def _put_config(self, reference: Reference, config: Blob) -> None:
        """Make sure that the repository has a config blob, which many images share.

        Mounting it (linking it from another repository) takes one request, and uploading takes
        three.
        """
        source = self._config_sources.get(config.digest) if self._can_mount else None
        if not (source and self._client.mount(reference.repository, config.digest, source)):
            if source:  # The mount failed, so later ones would too.
                self._can_mount = False
            if not self._client.has_blob(reference.repository, config.digest):
                self._put_blob(reference, config)
        self._stored_configs.add((reference.repository, config.digest))
        self._config_sources.setdefault(config.digest, reference.repository)

    def _put_blob(self, reference: Reference, blob: Blob) -> None:
        with self._journal.attempt(_step("blob", replace(reference, tag=blob.digest), blob.digest)):
            self._client.put_blob(reference.repository, blob)

    def attach(self, reference: Reference, image: Image) -> bool:
        """Make sure that the registry lists the image's referrers. Return whether it lacked any.

        Call `confirm_indexes` afterwards. If the image has standard media types and the registry
        refuses those of its Sigstore bundle, the bundle is left out.
        """
        if not self.bundle_was_refused:
            try:
                return self._attach(reference, image)
            except MediaTypeRejected:
                if not image.has_standard_types:
                    raise
                self.bundle_was_refused = True
        accepted = tuple(referrer for referrer in image.referrers if referrer.has_standard_types)
        return self._attach(reference, replace(image, referrers=accepted))

    def _attach(self, reference: Reference, image: Image) -> bool:
        if not image.referrers:
            return False
        subject = replace(reference, tag=image.digest)
        listed = self._client.referrers(subject) if self._has_referrers_api else None
        if listed is not None:
            present = [item.get("digest") for item in listed]
            missing = [referrer for referrer in image.referrers if referrer.digest not in present]
            # This stops at the first referrer that the registry stores without recording it.
            all_recorded = all(
                self._put_referrer(reference, replace(reference, tag=referrer.digest), referrer)
                for referrer in missing
            )
            if all_recorded:
                return bool(missing)
        self._has_referrers_api = False
        return self._update_index(reference, image)

    def _put_referrer(self, parent: Reference, reference: Reference, referrer: Image) -> bool:
        """Upload a referrer like `put`. If it is rejected, the error names the image `parent`."""
        try:
            return self.put(reference, referrer, is_referrer=True)
        except MediaTypeRejected:
            raise
        except Rejected as rejected:
            message = (
                f"It was pushed without {referrer.description}. {rejected.findings[0].message} "
                "If the OCI registry accepts no manifest with a subject, push with --no-referrers."
            )
            raise Refused(error("referrer-refused", message, str(parent))) from None

    def confirm_indexes(self, pool: Executor) -> None:
        """Read back the fallback indexes that were written, and mend them until none lacks an entry.

        Each round lists a repository's tags once, however many images the repository holds.
        """
        for _ in range(_MAX_INDEX_WRITES - 1):
            written, self._unconfirmed, self._tags = self._unconfirmed, {}, {}
            if not any(list(pool.map(self._update_index, written, written.values()))):
                return
        raise Unreachable(
            f"The list of what is attached to {next(iter(self._unconfirmed))} keeps losing what "
            "is written to it. Push again later."
        )

    def _referrer_tags(self, subject: Reference) -> set[str]:
        """Return the tags that pushes have given to the referrers of `subject`."""
        with self._locks[subject.repository]:
            if subject.repository not in self._tags:
                groups: dict[str, set[str]] = {}
                for tag in self._client.tags(subject.repository):
                    if ".ref-" in tag:
                        groups.setdefault(tag.partition(".ref-")[0], set()).add(tag)
                self._tags[subject.repository] = groups
        return self._tags[subject.repository].get(_fallback_tag(subject).tag, set())

    def _update_index(self, reference: Reference, image: Image) -> bool:
        """Add what the image's fallback index lacks, and return whether it had to be written.

        That covers the image's referrers, and those that other pushes have tagged.
        """
        subject = replace(reference, tag=image.digest)
        ours = {_referrer_tag(subject, each.digest).tag: each for each in image.referrers}
        fallback, tags = _fallback_tag(subject), self._referrer_tags(subject)
        index = self._current_index(fallback, image)
        listed = {_referrer_tag(subject, item.get("digest")).tag for item in index}
        added = []
        for tag in sorted((tags | ours.keys()) - listed):
            if tag in ours:
                if tag not in tags:
                    self._put_referrer(reference, replace(reference, tag=tag), ours[tag])
                added.append(descriptor_of(ours[tag].manifest))
            elif manifest := self._client.manifest(replace(reference, tag=tag)):
                added.append(descriptor_of(manifest))
        if not added:
            return False
        steps = [_step("listing", fallback, item["digest"]) for item in added]
        with self._journal.attempt(*steps):
            self._client.put_manifest(fallback, _index_bytes(index + added), INDEX_TYPE)
        self._unconfirmed[reference] = image
        return True

    def _current_index(self, fallback: Reference, image: Image) -> list[JsonObject]:
        """Return the descriptors in a fallback index, without a download if its digest tells."""
        digest = self._client.manifest_digest(fallback)
        if digest is None:
            return []
        expected = [descriptor_of(referrer.manifest) for referrer in image.referrers]
        is_expected = digest == digest_of(_index_bytes(expected))
        return expected if is_expected else self._read_index(fallback)

    def _read_index(self, fallback: Reference) -> list[JsonObject]:
        """Return the descriptors in the index under a fallback tag, which may not exist yet."""
        data = self._client.manifest(fallback)
        items = [] if data is None else dig(jsontext.parse(data), "manifests")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            message = "This tag should hold an index of referrers, but holds something else."
            raise Refused(error("output-exists", message, str(fallback)))
        return items


def _index_bytes(descriptors: list[JsonObject]) -> bytes:
    """Return a fallback index. The same descriptors give the same bytes, in whatever order."""
    return jsontext.compact(index_of(sorted(descriptors, key=lambda item: str(item.get("digest")))))


def _step(kind: str, reference: Reference, digest: str) -> JournalEntry:
    return JournalEntry.read(
        {"step": kind, "repository": reference.repository, "tag": reference.tag, "digest": digest}
    )
