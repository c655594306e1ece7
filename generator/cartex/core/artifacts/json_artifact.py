"""The base class of the artifacts that are stored as JSON: workflows, graphs, capsules and plans.

It implements what they share: checking the embedded signature, linting the metadata, scanning for
secrets, and splitting the content for a comparison. It works on parsed JSON, and does no I/O.
"""

import json
from abc import abstractmethod
from dataclasses import replace
from datetime import datetime

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.description import Card, Fact
from cartex.core.base.findings import Finding, Refused, errors_in, warning
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import count
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import Identity
from cartex.core.signing.dsse import Signature
from cartex.core.signing.signed_json import SignedJson
from cartex.core.trust.context import Context


def _normal_form(value: object) -> bytes:
    """Return indented JSON with sorted keys and `1.0` as `1`, so equal values look equal."""
    return jsontext.pretty(json.loads(jsontext.compact(value), parse_float=_whole_if_possible))


def _whole_if_possible(literal: str) -> float:
    number = float(literal)
    return int(number) if number.is_integer() else number


class JsonArtifact(SignedJson, Artifact):
    """A JSON artifact. A subclass sets the variables of `SignedJson`, and adds its own checks."""

    def __init__(self, content: JsonObject, limits: Limits = LIMITS) -> None:
        super().__init__(content)
        self.limits = limits

    @property
    def identity(self) -> Identity:
        """Return the id and version in the body, and the publisher beside the signature."""
        block = self.content.get("integrity")
        publisher = block.get("publisherId") if isinstance(block, dict) else None
        values = (publisher, self.body.get("id"), self.body.get("version"))
        return Identity(*(value if isinstance(value, str) else None for value in values))

    @property
    def card(self) -> Card:
        """Return the metadata at the top level of the body."""
        return Card.of(self.body)

    def authenticate(self, context: Context) -> Signature | None:
        """Verify the signature under the `integrity` key, if there is one."""
        return self.signature(context.ed25519)

    @abstractmethod
    def rules(self) -> list[Finding]:
        """Check the rules of this kind alone. Raise `Refused` if the body doesn't fit its schema."""

    def lint(self) -> list[Finding]:
        """Check the metadata, the schema and the rules of this kind."""
        from cartex.core.artifacts.discovery import publishing_findings

        findings = list(publishing_findings(self.kind, self.body, self.identity))
        try:
            return findings + self.rules()
        except Refused as refusal:
            return findings + list(refusal.findings)

    def scan(self) -> list[Finding]:
        """Scan every key and string in the body for secrets."""
        from cartex.core.review.secrets.scan import scan_json

        return scan_json(self.body)

    def readable(self) -> JsonObject:
        """Return the body as a reviewer should see it. A subclass may unpack parts of it."""
        return self.body

    def facts(self) -> list[Fact]:
        """Return the facts in every key and string, each located by its JSON path."""
        from cartex.core.review.facts.text import in_order, text_facts

        return in_order(
            replace(fact, line=None)
            for where, key, value in jsontext.walk(self.readable())
            for text in (key if where.endswith(key) else "", value)
            if isinstance(text, str)
            for fact in text_facts(where, text)
        )

    def comparable(self) -> dict[str, bytes]:
        """Return one part for each top-level key but `version`.

        A list whose items all have distinct ids gives one part for each item instead.
        """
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
        """Return a warning if the artifact has lint errors."""
        errors = errors_in(self.lint())
        if not errors:
            return []
        message = (
            f"It is signed, but breaks {count(len(errors), 'rule')}; `cartex lint` lists them."
        )
        return [warning("not-publishable", message)]
