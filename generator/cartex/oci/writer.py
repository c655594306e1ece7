"""Journalled writes to a registry: images, and the referrers that hang on them.

A registry with no Referrers API lists referrers in an index under a fallback tag, and offers no way
to update that index atomically. So each referrer also gets a tag of its own, which no other push
touches. After every write of the index, the writer lists those tags and looks again. Whoever writes
last therefore sees, and restores, whatever its write dropped.
"""

from dataclasses import replace

from cartex.core.base.digests import bare, digest_of
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject, dig
from cartex.oci.client import Client, Rejected
from cartex.oci.journal import Journal, JournalEntry
from cartex.oci.manifests import EMPTY_CONFIG, INDEX_TYPE, Blob, Image, descriptor_of, index_of
from cartex.oci.reference import Reference

_MOST_ROUNDS = 20


def _fallback_tag(subject: Reference) -> Reference:
    return replace(subject, tag=f"sha256-{bare(subject.tag)}")


def _own_tag(subject: Reference, digest: object) -> Reference:
    return replace(subject, tag=f"sha256-{bare(subject.tag)}.ref-{bare(str(digest))[:32]}")


class Writer:
    def __init__(self, client: Client, journal: Journal) -> None:
        self._client, self._journal = client, journal
        self._has_api = True
        """Until the registry shows that it has no Referrers API."""
        self._configured: set[str] = set()
        self._config_home: str | None = None
        """A repository that has the config which all images share."""
        self._can_mount = True

    def reconcile(self) -> list[JournalEntry]:
        """Ask the registry about each UNKNOWN step. It writes nothing there."""
        settled = []
        for step in self._journal.unknown():
            settled.append(step.ended("COMMITTED" if self._happened(step) else "FAILED"))
            self._journal.record(settled[-1])
        return settled

    def _happened(self, step: JournalEntry) -> bool:
        at = Reference(self._client.host, step.repository, step.tag)
        if step.step == "blob":
            return self._client.has_blob(step.repository, step.digest)
        if step.step == "listing":
            return any(item.get("digest") == step.digest for item in self._index(at))
        return digest_of(self._client.manifest(at) or b"") == step.digest

    def put(self, at: Reference, image: Image, *, is_referrer: bool = False) -> bool:
        """Send what is missing of an image. The result is `Client.put_manifest`'s."""
        if at.repository not in self._configured:
            self._put_config(at)
        # A missing referrer's layer is small and nearly always missing too, so asking wouldn't pay.
        if is_referrer or not self._client.has_blob(at.repository, image.layer.digest):
            self._put_blob(at, image.layer)
        with self._journal.attempt(_step("manifest", at, image.digest)):
            return self._client.put_manifest(at, image.manifest)

    def _put_config(self, at: Reference) -> None:
        """A mount takes one request where an upload takes three. It links what is already there."""
        home = self._config_home if self._can_mount else None
        if not (home and self._client.mount(at.repository, EMPTY_CONFIG.digest, home)):
            self._can_mount &= home is None
            if not self._client.has_blob(at.repository, EMPTY_CONFIG.digest):
                self._put_blob(at, EMPTY_CONFIG)
        self._configured.add(at.repository)
        self._config_home = self._config_home or at.repository

    def _put_blob(self, at: Reference, blob: Blob) -> None:
        with self._journal.attempt(_step("blob", replace(at, tag=blob.digest), blob.digest)):
            self._client.put_blob(at.repository, blob)

    def attach(self, at: Reference, image: Image) -> bool:
        """See that the registry lists the image's referrers. True if it lacked any."""
        if not image.referrers:
            return False
        subject = replace(at, tag=image.digest)
        listed = self._client.referrers(subject) if self._has_api else None
        if listed is not None:
            present = [item.get("digest") for item in listed]
            missing = [referrer for referrer in image.referrers if referrer.digest not in present]
            if all(self._put_referrer(at, replace(at, tag=r.digest), r) for r in missing):
                return bool(missing)
        self._has_api = False
        return self._attach_by_tags(at, subject, image.referrers)

    def _put_referrer(self, of: Reference, at: Reference, referrer: Image) -> bool:
        try:
            return self.put(at, referrer, is_referrer=True)
        except Rejected as rejected:
            message = (
                f"It is there without {referrer.what}. {rejected.findings[0].message} "
                "If the registry takes no manifest with a subject, push with --no-referrers."
            )
            raise Refused(error("referrer-refused", message, str(of))) from None

    def _attach_by_tags(
        self, at: Reference, subject: Reference, referrers: tuple[Image, ...]
    ) -> bool:
        ours = {_own_tag(subject, referrer.digest).tag: referrer for referrer in referrers}
        fallback, prefix = _fallback_tag(subject), _own_tag(subject, "").tag
        for turn in range(_MOST_ROUNDS):
            tags = {tag for tag in self._client.tags(at.repository) if tag.startswith(prefix)}
            index = self._index(fallback)
            listed = {_own_tag(subject, item.get("digest")).tag for item in index}
            added = []
            for tag in sorted((tags | ours.keys()) - listed):
                if tag in ours and tag not in tags:
                    self._put_referrer(at, replace(at, tag=tag), ours[tag])
                if tag in ours:
                    added.append(descriptor_of(ours[tag].manifest))
                elif manifest := self._client.manifest(replace(at, tag=tag)):
                    added.append(descriptor_of(manifest))
            if not added:
                return turn > 0
            merged = index_of(sorted(index + added, key=lambda item: str(item.get("digest"))))
            with self._journal.attempt(*(_step("listing", fallback, a["digest"]) for a in added)):
                self._client.put_manifest(fallback, jsontext.compact(merged), INDEX_TYPE)
        raise Unreachable(f"{fallback} keeps losing what is written to it. Push again later.")

    def _index(self, fallback: Reference) -> list[JsonObject]:
        data = self._client.manifest(fallback)
        items = [] if data is None else dig(jsontext.parse(data), "manifests")
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            message = "This tag should hold an index of referrers, but holds something else."
            raise Refused(error("output-exists", message, str(fallback)))
        return items


def _step(kind: str, at: Reference, digest: str) -> JournalEntry:
    return JournalEntry.read(
        {"step": kind, "repository": at.repository, "tag": at.tag, "digest": digest}
    )
