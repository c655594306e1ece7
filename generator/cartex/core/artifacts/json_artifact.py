"""The base class of the kinds that are stored as JSON: workflows, graphs, capsules and plans."""

import json
from abc import abstractmethod
from dataclasses import replace
from datetime import datetime

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.description import Card, Fact
from cartex.core.base.findings import Finding, Refused, errors_in, warning
from cartex.core.base.messages import count
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Identity
from cartex.core.review.facts import in_order, text_facts
from cartex.core.signing.dsse import Signature
from cartex.core.signing.signed_json import SignedJson
from cartex.core.trust.context import Context


def _normal_form(value: object) -> bytes:
    return jsontext.pretty(json.loads(jsontext.compact(value), parse_float=_whole_if_possible))


def _whole_if_possible(literal: str) -> float:
    number = float(literal)
    return int(number) if number.is_integer() else number


class JsonArtifact(SignedJson, Artifact):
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
        from cartex.core.artifacts.discovery import publishing_rules

        findings = list(publishing_rules(self.kind, self.body, self.identity))
        try:
            return findings + self.rules()
        except Refused as refusal:
            return findings + list(refusal.findings)

    def scan(self) -> list[Finding]:
        from cartex.core.review.secrets.scan import scan_json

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
