"""Upload images and their referrers to an OCI registry, recording each write in the local journal.

A referrer is a manifest, such as a signature, that names another manifest as its subject. A
registry with the Referrers API keeps the list of them itself. With any other registry the client
must keep that list, as an index under a fallback tag, and can't update it atomically. Two pushes at
once could then drop each other's entries.

So each referrer also gets a tag of its own, which no other push changes. After every write of the
index, the writer compares the index with those tags again. The push that writes last therefore
finds and restores any entry that its write dropped.
"""

from dataclasses import replace

import tenacity

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci.client import Client, Rejected
from cartex.oci.journal import Journal, JournalEntry
from cartex.oci.manifests import EMPTY_CONFIG, INDEX_TYPE, Blob, Image, descriptor_of, index_of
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
        self._repositories_with_config: set[str] = set()
        self._config_source: str | None = None
        """A repository from which the empty config blob can be mounted."""
        self._can_mount = True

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
        return digest_of(self._client.manifest(reference) or b"") == step.digest

    def put(self, reference: Reference, image: Image, *, is_referrer: bool = False) -> bool:
        """Upload the image's missing blobs and its manifest, but not its referrers.

        Return whether the registry recorded the image as a referrer, through the Referrers API.
        """
        if reference.repository not in self._repositories_with_config:
            self._put_config(reference)
        # A new referrer's layer is small and nearly always new too, so it is sent without asking.
        if is_referrer or not self._client.has_blob(reference.repository, image.layer.digest):
            self._put_blob(reference, image.layer)
        with self._journal.attempt(_step("manifest", reference, image.digest)):
            return self._client.put_manifest(reference, image.manifest)

    def _put_config(self, reference: Reference) -> None:
        """Make sure that the repository has the empty config blob, which every image names.

        Mounting it (linking it from another repository) takes one request, and uploading takes
        three.
        """
        source = self._config_source if self._can_mount else None
        if not (source and self._client.mount(reference.repository, EMPTY_CONFIG.digest, source)):
            if source:  # The mount failed, so later ones would too.
                self._can_mount = False
            if not self._client.has_blob(reference.repository, EMPTY_CONFIG.digest):
                self._put_blob(reference, EMPTY_CONFIG)
        self._repositories_with_config.add(reference.repository)
        self._config_source = self._config_source or reference.repository

    def _put_blob(self, reference: Reference, blob: Blob) -> None:
        with self._journal.attempt(_step("blob", replace(reference, tag=blob.digest), blob.digest)):
            self._client.put_blob(reference.repository, blob)

    def attach(self, reference: Reference, image: Image) -> bool:
        """Make sure that the registry lists the image's referrers. Return whether it lacked any."""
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
        return self._attach_by_tags(reference, subject, image.referrers)

    def _put_referrer(self, parent: Reference, reference: Reference, referrer: Image) -> bool:
        """Upload a referrer like `put`. If it is rejected, the error names the image `parent`."""
        try:
            return self.put(reference, referrer, is_referrer=True)
        except Rejected as rejected:
            message = (
                f"It was pushed without {referrer.description}. {rejected.findings[0].message} "
                "If the OCI registry accepts no manifest with a subject, push with --no-referrers."
            )
            raise Refused(error("referrer-refused", message, str(parent))) from None

    def _attach_by_tags(
        self, reference: Reference, subject: Reference, referrers: tuple[Image, ...]
    ) -> bool:
        """Update the fallback index until it is found complete. Return whether it lacked any."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda was_written: was_written),
            stop=tenacity.stop_after_attempt(_MAX_INDEX_WRITES),
        )
        try:
            retrying(self._update_index, reference, subject, referrers)
        except tenacity.RetryError:
            raise Unreachable(
                f"{_fallback_tag(subject)} keeps losing what is written to it. Push again later."
            ) from None
        attempts: int = retrying.statistics["attempt_number"]
        return attempts > 1

    def _update_index(
        self, reference: Reference, subject: Reference, referrers: tuple[Image, ...]
    ) -> bool:
        """Add what the fallback index lacks, and return whether it had to be written.

        That covers `referrers`, and the referrers that other pushes have tagged.
        """
        ours = {_referrer_tag(subject, referrer.digest).tag: referrer for referrer in referrers}
        fallback, prefix = _fallback_tag(subject), _referrer_tag(subject, "").tag
        tags = {tag for tag in self._client.tags(reference.repository) if tag.startswith(prefix)}
        index = self._read_index(fallback)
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
        merged = index_of(sorted(index + added, key=lambda item: str(item.get("digest"))))
        steps = [_step("listing", fallback, item["digest"]) for item in added]
        with self._journal.attempt(*steps):
            self._client.put_manifest(fallback, jsontext.compact(merged), INDEX_TYPE)
        return True

    def _read_index(self, fallback: Reference) -> list[JsonObject]:
        """Return the descriptors in the index under a fallback tag, which may not exist yet."""
        data = self._client.manifest(fallback)
        items = [] if data is None else dig(jsontext.parse(data), "manifests")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            message = "This tag should hold an index of referrers, but holds something else."
            raise Refused(error("output-exists", message, str(fallback)))
        return items


def _step(kind: str, reference: Reference, digest: str) -> JournalEntry:
    return JournalEntry.read(
        {"step": kind, "repository": reference.repository, "tag": reference.tag, "digest": digest}
    )
