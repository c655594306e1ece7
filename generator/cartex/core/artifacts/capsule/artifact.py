"""Verify, lint and describe a capsule bundle that is already in memory.

A bundle is a signed JSON file that holds a capsule, which is context for an agent in the OACS
format, and the records that the capsule names. This module touches no file or network.
"""

from datetime import datetime
from functools import cached_property

from cartex.core.artifacts.capsule.bundling import named_ids
from cartex.core.artifacts.capsule.encrypted import EncryptedPayload, payload_of, with_ciphertext
from cartex.core.artifacts.capsule.model import Bundle
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, Refused, error, errors_in, refuse_errors, warning
from cartex.core.base.kinds import CAPSULE
from cartex.core.oacs import records
from cartex.core.oacs.capsule_contents import CapsuleContents, explain
from cartex.core.oacs.checks import check_record, expiry_findings
from cartex.core.oacs.hashes import hash_findings
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.models import ContextCapsule
from cartex.core.oacs.records import Record
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import repeated
from cartex.core.review.secrets.scan import scan_json
from cartex.core.signing.dsse import Signature
from cartex.core.trust.context import Context


class CapsuleBundle(JsonArtifact):
    """A capsule bundle, with the interface that every kind of artifact has."""

    kind = CAPSULE
    signature_version = "cartex.capsule-signature/1"
    predicate_type = "urn:cartex:attestation:capsule:1"
    subject_prefix = "urn:cartex:capsule:"
    field_prefix = "capsule"

    @cached_property
    def records(self) -> list[Record]:
        """Return the capsule and then the other records. Raise `Refused` if one can't be parsed."""
        bundle = Bundle.read(self.body)
        texts = [(records.CAPSULE, bundle.capsule, "capsule")]
        texts += [(r.type, r.text, f"records[{i}]") for i, r in enumerate(bundle.records)]
        parsed = []
        for kind, text, place in texts:
            try:
                data = jsontext.parse(text, self.limits, allow_nan=True)
            except Refused as refusal:
                raise refusal.within(place) from None
            if not isinstance(data, dict):
                raise Refused(error("record-unknown", "An OACS record is a JSON object.", place))
            parsed.append(Record(kind, data, place))
        return parsed

    @cached_property
    def capsule(self) -> ContextCapsule:
        """Return the capsule. Raise `Refused` if it doesn't fit OACS's schema."""
        return ContextCapsule.read(self.records[0].data, "capsule")

    @cached_property
    def encrypted(self) -> EncryptedPayload | None:
        """Return the bundle that this one carries for its recipients, if it carries one."""
        return payload_of(self.body)

    def authenticate(self, context: Context) -> Signature | None:
        """Check the signature and the records, and return the signature, or None if unsigned.

        A valid signature is not enough. Raise `Refused` if a record fails its schema or its own
        OACS hash, appears twice, or is not named by the capsule.
        """
        signature = super().authenticate(context)
        payload_of(self.body)  # This refuses an encrypted part that is malformed.
        named = set(named_ids(self.capsule))
        faults = list(repeated("records", (f"{r.type} {r.id}" for r in self.records)))
        for record in self.records:
            faults += [*record.schema_faults, *hash_findings(record)]
        for record in self.records[1:]:
            if (record.type, record.id) not in named:
                message = "The bundle holds this record, but its capsule doesn't name it."
                faults.append(error("record-unnamed", message, record.where))
        refuse_errors(errors_in(faults))
        return signature

    def readable(self) -> JsonObject:
        """Return the body with the JSON text of the capsule and of each record parsed."""
        capsule, *named = (record.data for record in self.records)
        return self._without_ciphertext() | {"capsule": capsule, "records": named}

    def _without_ciphertext(self) -> JsonObject:
        """Return the body with a digest in place of any ciphertext, which no review can read."""
        if self.encrypted is None:
            return self.body
        return with_ciphertext(self.body, digest_of(self.encrypted.age.encode()))

    def rules(self) -> list[Finding]:
        """Return the errors and warnings of OACS's checks, and a warning for each missing record."""
        findings = [
            f for record in self.records for f in check_record(record) if f.severity != "info"
        ]
        return findings + self._missing_records()

    def scan(self) -> list[Finding]:
        """Scan for secrets, leaving out those in the records that `rules` already reports."""
        body = self._without_ciphertext()
        rest = {key: value for key, value in body.items() if key not in ("capsule", "records")}
        findings = scan_json(rest)
        for record in self.records:
            if leaks := list(leak_findings(record)):
                reported = set(leak_findings(record, base_rules_only=True))
                findings += (leak for leak in leaks if leak not in reported)
        return findings

    def remarks(self, now: datetime) -> list[Finding]:
        """Return findings about lint errors, the capsule's expiry and missing records."""
        return [
            *super().remarks(now),
            *expiry_findings(self.records[0], now),
            *self._missing_records(),
        ]

    def _missing_records(self) -> list[Finding]:
        present = {(record.type, record.id) for record in self.records}
        return [
            warning(
                "record-missing", f"The capsule names this {kind}, but the bundle lacks it.", name
            )
            for kind, name in named_ids(self.capsule)
            if (kind, name) not in present
        ]

    def contents(self) -> CapsuleContents:
        """Describe the capsule and its records, for `inspect`."""
        return explain(self.capsule, self.records)


ARTIFACT = CapsuleBundle
"""The class that `cartex.core.artifacts.reading` looks up by this name."""
