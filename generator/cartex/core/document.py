"""What the JSON kinds share: one signing mechanism (ACX 14.5, 16.8)."""

import json
from abc import abstractmethod
from dataclasses import replace
from datetime import datetime
from typing import ClassVar

from cartex.core import dsse, jsontext
from cartex.core.artifact import Artifact
from cartex.core.context import Context
from cartex.core.description import Card, Fact
from cartex.core.digests import digest_of
from cartex.core.dsse import Signature, Tampered
from cartex.core.facts import in_order, text_facts
from cartex.core.findings import Finding, Refused, error, errors_in, warning
from cartex.core.jsontext import JsonObject
from cartex.core.keys import Ed25519Verify, PublicKey, Signer
from cartex.core.reports import Identity
from cartex.core.text import count, quoted
from cartex.core.timestamps import format_time

_INTEGRITY_KEYS = frozenset(
    {"schemaVersion", "digest", "publisherId", "keyid", "publicKeyPem", "signedAt", "envelope"}
)


class SignedJson:
    """A JSON object that carries, under `integrity`, a signature over the rest of itself."""

    signature_version: ClassVar[str]
    predicate_type: ClassVar[str]
    subject_prefix: ClassVar[str]
    field_prefix: ClassVar[str]
    """Starts the predicate's names for the id, version and digest."""
    counted: ClassVar[dict[str, str]] = {}
    """Predicate field -> the list in the document whose length it binds."""

    def __init__(self, content: JsonObject) -> None:
        self.content = content
        self.body = {key: value for key, value in content.items() if key != "integrity"}
        self._digest = digest_of(jsontext.canonical(self.body))

    @property
    def digest(self) -> str:
        return self._digest

    def _statement(self, publisher: str, signed_at: str) -> JsonObject:
        body, prefix = self.body, self.field_prefix
        predicate = {
            "acxSchemaVersion": body.get("schemaVersion"),
            "publisherId": publisher,
            "signedAt": signed_at,
            f"{prefix}Id": body.get("id"),
            f"{prefix}Version": body.get("version"),
            f"{prefix}Digest": self.digest,
        }
        for field, key in self.counted.items():
            predicate[field] = len(items) if isinstance(items := body.get(key), list) else 0
        name = f"{self.subject_prefix}{body.get('id')}@{body.get('version') or 'unversioned'}"
        return dsse.statement(name, self.digest, self.predicate_type, predicate)

    def signed(self, signer: Signer, publisher: str, when: datetime) -> JsonObject:
        """The content under a new signature, which replaces any old one."""
        signed_at = format_time(when)
        integrity = {
            "schemaVersion": self.signature_version,
            "digest": self.digest,
            "publisherId": publisher,
            "keyid": signer.public.keyid,
            "publicKeyPem": signer.public.pem,
            "signedAt": signed_at,
            "envelope": dsse.seal(self._statement(publisher, signed_at), signer),
        }
        return {**self.body, "integrity": integrity}

    def signature(self, ed25519: Ed25519Verify) -> Signature | None:
        if self.content.get("integrity") is None:
            return None
        block = dsse.exact_object(self.content["integrity"], _INTEGRITY_KEYS, "integrity")
        if block["schemaVersion"] != self.signature_version:
            message = f"It is {quoted(block['schemaVersion'])}, not {self.signature_version}."
            raise Tampered(error("envelope-invalid", message, "integrity.schemaVersion"))
        key = PublicKey.from_pem(block["publicKeyPem"], "integrity.publicKeyPem")
        dsse.require_keyid(block["keyid"], key, "integrity.keyid")
        statement = dsse.unseal(block["envelope"], key, ed25519, "integrity.envelope")
        publisher, signed_at = block["publisherId"], block["signedAt"]
        dsse.require_statement(statement, self._statement(publisher, signed_at), "integrity")
        if block["digest"] != self.digest:
            message = f"It is {quoted(block['digest'])}, but the content hashes to {self.digest}."
            raise Tampered(error("digest-mismatch", message, "integrity.digest"))
        return dsse.checked_signature(key, publisher, signed_at, block["envelope"], "integrity")


def _normal_form(value: object) -> bytes:
    return jsontext.pretty(json.loads(jsontext.compact(value), parse_float=_whole_if_possible))


def _whole_if_possible(literal: str) -> float:
    number = float(literal)
    return int(number) if number.is_integer() else number


class Document(SignedJson, Artifact):
    """A JSON artifact. A kind supplies the predicate's names, its rules and its description."""

    @property
    def identity(self) -> Identity:
        block = self.content.get("integrity")
        publisher = block.get("publisherId") if isinstance(block, dict) else None
        values = (publisher, self.body.get("id"), self.body.get("version"))
        return Identity(*(value if isinstance(value, str) else None for value in values))

    @property
    def card(self) -> Card:
        return Card.of(self.body)

    def authenticate(self, context: Context) -> Signature | None:
        return self.signature(context.ed25519)

    @abstractmethod
    def rules(self) -> list[Finding]:
        """The kind's own rules. Raises `Refused` if the document doesn't fit its schema."""

    def lint(self) -> list[Finding]:
        from cartex.core.discovery import publishing_rules

        findings = list(publishing_rules(self))
        try:
            return findings + self.rules()
        except Refused as refusal:
            return findings + list(refusal.findings)

    def scan(self) -> list[Finding]:
        from cartex.core.secrets.scan import scan_json

        return scan_json(self.body)

    def readable(self) -> JsonObject:
        """The body, as a person would want to read it."""
        return self.body

    def facts(self) -> list[Fact]:
        texts = ((where, v) for where, _, v in jsontext.walk(self.readable()) if isinstance(v, str))
        return in_order(replace(fact, line=None) for item in texts for fact in text_facts(*item))

    def comparable(self) -> dict[str, bytes]:
        """One part for each key, and for each item of a list whose items all have their own id."""
        parts: dict[str, bytes] = {}
        for key, value in self.readable().items():
            items = value if isinstance(value, list) else []
            ids = [item.get("id") if isinstance(item, dict) else None for item in items]
            if ids and all(isinstance(name, str) for name in ids) and len(set(ids)) == len(ids):
                parts |= {f"{key}/{item['id']}": _normal_form(item) for item in items}
            elif key != "version":
                parts[key] = _normal_form(value)
        return parts

    def remarks(self, now: datetime) -> list[Finding]:
        faults = errors_in(self.lint())
        if not faults:
            return []
        message = (
            f"It is signed, but breaks {count(len(faults), 'rule')}; `cartex lint` lists them."
        )
        return [warning("not-publishable", message)]
